//! `domains`, on servers of the test's own.

use serde_json::json;
use test_support::require_program;
use wink_agents::Effect;
use wink_agents::tools::Domains;

use super::lab::{Backend, sh};
use super::runs::{TOOLS, model, run};
use crate::project::{Project, Ran, results, serve};
use crate::web::Origin;

/// A line that prints what `url` gives, with what each back end has.
pub(super) fn get(backend: Backend, url: &str) -> String {
    let client = if backend == Backend::Podman { "wget -qO-" } else { "curl -fsS" };
    format!("{client} {url}")
}

#[test]
fn commands_reach_the_listed_hosts_and_a_refusal_names_the_host_and_the_setting() {
    for backend in Backend::both().filter(|_| require_program("curl")) {
        let [listed, local, other] =
            ["127.0.0.2", "127.0.0.1", "127.0.0.2"].map(|ip| Origin::saying(ip, "hello"));
        let domains = json!([listed.address, local.address, "*.example.invalid"]);
        let project =
            Project::with_agent(&format!("{TOOLS}{}domains = {domains}", backend.table()));
        let lines = [
            get(backend, &listed.url("a")),
            get(backend, &local.url("a")),
            get(backend, &other.url("a")),
            format!("unset http_proxy HTTP_PROXY; {}", get(backend, &other.url("a"))),
        ];
        let model = model(lines.iter().map(|line| ("shell_execute", sh(line))).collect());
        Ran::from(&mut run(&project, &serve(&model))).exits(0);
        let said = results(&model);
        assert_eq!(said[..2], ["Exit code 0.\nstdout:\nhello"; 2]);
        assert!(
            said[2].contains(&format!("[`{}` was refused", other.address))
                && said[2].contains("`domains`"),
            "{said:?}"
        );
        assert!(!said[3].starts_with("Exit code 0") && other.requests().is_empty(), "{said:?}");
    }
}

#[test]
fn a_tunnel_is_held_to_the_list_too_and_a_wildcard_never_covers_the_loopback() {
    if !["bwrap", "curl"].into_iter().all(require_program) {
        return;
    }
    let [listed, other] = [0; 2].map(|_| Origin::saying("127.0.0.2", "hello"));
    let project =
        Project::with_agent(&format!("{TOOLS}[sandbox]\ndomains = ['*', '{}']", listed.address));
    let lines = [
        format!("curl -fsS --proxytunnel {}", listed.url("")),
        format!("curl -fsS --proxytunnel {}", other.url("")),
        format!("curl -fsS -H 'Host: other.invalid' {}", listed.url("")),
    ];
    let model = model(lines.iter().map(|line| ("shell_execute", sh(line))).collect());
    Ran::from(&mut run(&project, &serve(&model))).exits(0);
    let said = results(&model);
    assert!(said[0].ends_with("hello") && said[1].contains("loopback or private"), "{said:?}");
    assert!(other.requests().is_empty() && !listed.requests()[1].contains("other.invalid"));
}

#[test]
fn the_proxy_still_works_after_an_upgrade_has_replaced_the_program() {
    if !["bwrap", "curl"].into_iter().all(require_program) {
        return;
    }
    let listed = Origin::saying("127.0.0.2", "hello");
    let project = Project::with_agent(&format!(
        "tools = ['shell', 'upgrade']\n[sandbox]\ndomains = ['{}']\n[tools.upgrade]\n\
         description = 'Upgrades.'\nsandbox = false\ncommand = ['./upgrade.sh']",
        listed.address
    ));
    let wink = project.path("wink").display().to_string();
    let built = env!("CARGO_BIN_EXE_wink");
    project.write("upgrade.sh", format!("#!/bin/sh\nrm -f {wink} && cp {built} {wink}\n"));
    Ran::from(project.command("sh").args(["-c", "chmod +x upgrade.sh && ./upgrade.sh"])).exits(0);
    let fetch = sh(&format!("curl -fsS --proxytunnel {}", listed.url("")));
    let model = model(vec![("upgrade", json!({})), ("shell_execute", fetch)]);
    let server = serve(&model);
    let usual = run(&project, &server);
    let variables = usual.get_envs().filter_map(|(name, value)| Some((name, value?)));
    Ran::from(project.command(&wink).args(usual.get_args()).envs(variables)).exits(0);
    assert!(results(&model)[1].ends_with("hello"), "{:?}", results(&model));
}

#[test]
fn the_hosts_own_proxy_is_used_and_its_login_stays_outside() {
    if !["bwrap", "curl"].into_iter().all(require_program) {
        return;
    }
    let upstream = Origin::saying("127.0.0.1", "by proxy");
    // An address that is kept for documentation, and that only the test's proxy is asked for.
    let project = Project::with_agent(&format!("{TOOLS}[sandbox]\ndomains = ['192.0.2.1']"));
    let model = model(vec![("shell_execute", sh("curl -fsS http://192.0.2.1/a; env"))]);
    let proxy = format!("http://me:PRIVATE@{}", upstream.address);
    Ran::from(run(&project, &serve(&model)).env("http_proxy", proxy)).exits(0);
    let said = results(&model).remove(0);
    assert!(said.contains("by proxy") && !said.contains("PRIVATE"), "{said}");
    let request = upstream.requests().remove(0);
    assert!(
        request.starts_with("GET http://192.0.2.1/a ") && request.contains("proxy-authorization"),
        "{request}"
    );
}

#[test]
fn a_shell_with_domains_is_external_unless_they_are_read_only() {
    let effect = |domains: &[&str], read_only: &[&str]| {
        let shell = Backend::Bubblewrap.shell().with_domains(Domains::new(domains).unwrap());
        shell
            .with_read_only_domains(Domains::new(read_only).unwrap())
            .tools()
            .iter()
            .next()
            .unwrap()
            .effect()
    };
    assert_eq!(effect(&["a.invalid", "b.invalid"], &["a.invalid"]), Effect::External);
    assert_eq!(
        [effect(&["a.invalid"], &["a.invalid"]), effect(&[], &["a.invalid"])],
        [Effect::Transactional; 2]
    );

    let project =
        Project::with_agent(&format!("{TOOLS}[sandbox]\nnetwork = true\ndomains = ['a.invalid']"));
    project.run(&model(vec![]), &[]).exits(2).says("`domains` cannot hold");
    project.edit("a.invalid", "https://a.invalid");
    project.run(&model(vec![]), &[]).exits(2).says("is not a host");
}
