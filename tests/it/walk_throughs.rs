//! Every command of docs/start.md, in its order.

use crate::support::*;

#[test]
fn each_command_of_the_walk_throughs_works() {
    let (page, folder) = (include_str!("../../docs/start.md"), tempfile::tempdir().unwrap());
    let blocks = page.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let lines: Vec<&str> = blocks.flat_map(str::lines).map(|line| line.strip_prefix("loupe ").unwrap()).collect();
    assert!(lines.len() > 10);
    // With no command, loupe opens the console.
    for line in lines.into_iter().filter(|line| line.split(' ').count() > 2 || !line.starts_with("-C")) {
        let flags = if line.contains(" triage ") { "--no-console --encoder ngrams" } else { "" };
        let ran = cli(folder.path(), &format!("{line} {flags}"));
        assert_eq!(ran.status, 0, "{line}: {}{}", ran.stdout, ran.stderr);
    }
}
