//! `#[reducers]` and `Stored`.

use contracts::invariant;
use serde::{Deserialize, Serialize};
use wink_macros::{Stored, reducers};
use wink_session::{Session, SliceKind, Stored as _};

#[derive(Clone, Serialize, Deserialize, Stored)]
#[stored(name = "wallet.earn", log)]
struct Earn(i32);

#[derive(Clone, Serialize, Deserialize, Stored)]
#[stored(name = "wallet.spend")]
struct Spend(i32);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Stored)]
#[stored(name = "wallet")]
struct Wallet(i32);

#[reducers]
#[invariant(self.0 >= 0)]
impl Wallet {
    #[reducer]
    fn earn(&mut self, Earn(amount): &Earn) {
        self.0 += amount;
    }

    #[reducer]
    fn spend(&mut self, spend: &Spend) -> Result<(), &'static str> {
        self.0 = Some(self.0 - spend.0).filter(|left| *left >= 0).ok_or("Too dear.")?;
        Ok(())
    }
}

#[test]
fn the_stored_derive_sets_the_name_and_the_kind() {
    assert_eq!((Earn::NAME, Earn::KIND), ("wallet.earn", SliceKind::Log));
    assert_eq!((Spend::NAME, Spend::KIND), ("wallet.spend", SliceKind::State));
}

#[test]
fn methods_reduce_each_event_once_and_may_refuse() {
    let mut session = Session::new(Wallet::reducers().and(&Wallet::reducers()));
    session.dispatch(Earn(5)).unwrap();
    session.dispatch(Spend(2)).unwrap();

    assert_eq!(session.dispatch(Spend(4)).unwrap_err().to_string(), "Too dear.");
    assert_eq!(session.slice::<Wallet>().to_vec(), [Wallet(3)]);
}

#[test]
fn a_broken_contract_refuses_the_event() {
    let mut session = Session::new(Wallet::reducers());
    session.dispatch(Earn(5)).unwrap();

    let error = session.dispatch(Earn(-6)).unwrap_err();
    assert_eq!(error.to_string(), "a reducer of `wallet.earn` panicked");
    assert_eq!(session.latest::<Wallet>(), Some(&Wallet(5)));
}
