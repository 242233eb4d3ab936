//! `loupe --help`, with the commands grouped by job.

use clap::CommandFactory;

use super::Cli;

const JOBS: [(&str, &[&str]); 7] = [
    ("Start", &["demo", "init"]),
    ("Sort rows, or check a model's labels", &["triage", "replay", "columns", "review", "decide", "decisions", "apps"]),
    ("Tables and files", &["import", "export", "tables", "fields", "rows"]),
    ("Put a person in front of an action", &["methods", "submit", "queue", "call", "jewels", "scenario"]),
    ("Hold an agent's risky calls", &["guard", "hook", "mcp", "cards", "tasks"]),
    ("Work as a team", &["serve", "actors", "notify", "webhooks", "opinions", "report", "audit", "activity"]),
    (
        "Look after a workspace",
        &["doctor", "settings", "backup", "restore", "withheld", "forget", "completions", "man"],
    ),
];

/// clap lists subcommands under one heading only, so the list is written into its template.
pub fn command() -> clap::Command {
    let command = Cli::command();
    let styles = command.get_styles();
    let (header, literal) = (styles.get_header(), styles.get_literal());
    let mut template = String::from("{about}\n\n{usage-heading} {usage}\n\n");
    for (job, names) in JOBS {
        template += &format!("{header}{job}:{header:#}\n");
        for (name, about) in names.iter().filter_map(|name| Some((name, command.find_subcommand(name)?.get_about()?))) {
            template += &format!("  {literal}{name:<11}{literal:#}  {about}\n");
        }
        template.push('\n');
    }
    template += &format!("{header}Options:{header:#}\n{{options}}{{after-help}}");
    command.help_template(template)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_is_under_one_job() {
        let mut listed: Vec<&str> = JOBS.iter().flat_map(|(_, names)| names.iter().copied()).collect();
        let command = Cli::command();
        let mut all: Vec<&str> = command.get_subcommands().map(clap::Command::get_name).collect();
        listed.sort_unstable();
        all.sort_unstable();
        assert_eq!(listed, all);
    }

    #[test]
    fn the_list_fits_in_80_columns() {
        let help = command().term_width(80).render_help().to_string();
        assert_eq!(help.lines().find(|line| line.chars().count() > 80), None);
    }
}
