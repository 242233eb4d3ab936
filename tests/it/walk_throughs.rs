//! Every command of docs/start.md, in its order.

use crate::support::*;

/// So that the test needs no encoder.
fn go_by_spelling(manifest: &std::path::Path) {
    let text = std::fs::read_to_string(manifest).unwrap();
    std::fs::write(manifest, text.replace("[judge]\n", "[judge]\nmodel = 'ngrams'\n")).unwrap();
}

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
        if line.starts_with("demo") {
            go_by_spelling(&folder.path().join("loupe-demo/loupe.toml"));
        }
    }
}
