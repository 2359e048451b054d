//! Where a fleet keeps its runs and queues, and the faults that can strike there.

use test_support::{PostgresServer, RedisServer, Replication};

pub(super) enum Storage {
    Sqlite,
    Redis(RedisServer),
    /// A primary, and then its synchronous replica.
    Postgres(Box<[PostgresServer; 2]>),
}

impl Storage {
    pub(super) fn postgres() -> Self {
        let primary = PostgresServer::start().unwrap();
        let replica = primary.start_replica(Replication::Synchronous).unwrap();
        Self::Postgres(Box::new([primary, replica]))
    }

    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Sqlite => "SQLite",
            Self::Redis(_) => "Redis",
            Self::Postgres(_) => "PostgreSQL",
        }
    }

    pub(super) fn location(&self) -> String {
        match self {
            Self::Sqlite => "runs.db".to_owned(),
            Self::Redis(server) => server.url().to_owned(),
            Self::Postgres(pair) => pair[0].url_with(&pair[1]),
        }
    }

    /// Keeps all further writes from the replica, which is synchronous until now.
    pub(super) fn cut_replica_off(&mut self) {
        let [primary, replica] = self.pair();
        assert_eq!(primary.sql("SELECT sync_state FROM pg_stat_replication").unwrap(), "sync");
        replica.set("primary_conninfo", "").unwrap();
        primary.wait_until("NOT EXISTS (SELECT FROM pg_stat_replication)").unwrap();
    }

    /// Kills the primary, with no warning to its clients.
    pub(super) fn crash(&mut self) {
        match self {
            Self::Sqlite => panic!("SQLite has no server"),
            Self::Redis(server) => {
                server.kill();
                server.command(&["PING"]).unwrap_err();
            }
            Self::Postgres(pair) => {
                let clients = "SELECT count(*) > 0 FROM pg_stat_activity WHERE usename = 'wink'";
                assert_eq!(pair[0].sql(clients).unwrap(), "t", "no worker uses the primary");
                pair[0].kill();
                pair[0].sql("SELECT").unwrap_err();
            }
        }
    }

    pub(super) fn restart(&mut self) {
        match self {
            Self::Sqlite => panic!("SQLite has no server"),
            Self::Redis(server) => server.restart().unwrap(),
            Self::Postgres(pair) => pair[0].restart().unwrap(),
        }
    }

    /// Puts the replica in the place of the crashed primary, which stays down.
    pub(super) fn promote(&mut self) {
        let [primary, replica] = self.pair();
        // This fails on a server that is not a replica.
        replica.promote().unwrap();
        std::mem::swap(primary, replica);
    }

    /// Has the former primary follow the new one, from a fresh copy.
    pub(super) fn replace_replica(&mut self) {
        let [primary, replica] = self.pair();
        replica.follow(primary, Replication::Synchronous).unwrap();
    }

    fn pair(&mut self) -> &mut [PostgresServer; 2] {
        let Self::Postgres(pair) = self else { panic!("only PostgreSQL has a replica") };
        pair
    }
}
