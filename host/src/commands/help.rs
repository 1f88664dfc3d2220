//! The list of commands in `scc --help`, in groups, with those of a first day first.

use std::fmt::Write;

use clap::Command;

const GROUPS: [(&str, &str); 7] = [
    (
        "Get started",
        "start claude codex init login diff undo doctor",
    ),
    (
        "Sandboxes and sessions",
        "exec shell list stop sessions worktree handoff checkpoint",
    ),
    (
        "When something is refused",
        "network allow-once trust unblock exception audit",
    ),
    ("Settings", "config provider logout remote dev"),
    ("Organisations and teams", "setup team org"),
    ("With no container", "guard sclaude"),
    ("Upkeep", "prune reset support completion manual help"),
];

const TEMPLATE: &str = "{about}\n\n{usage-heading} {usage}\n\n{before-help}{options}{after-help}";

/// Takes a command that is built. Clap itself has only one heading for all subcommands.
pub fn with_groups(cli: Command) -> Command {
    let heading = *cli.get_styles().get_header();
    let literal = *cli.get_styles().get_literal();
    let width = cli
        .get_subcommands()
        .map(|command| command.get_name().len())
        .max()
        .unwrap_or(0);
    let mut listing = String::new();
    for (title, names) in GROUPS {
        let _ = writeln!(listing, "{heading}{title}:{heading:#}");
        for command in names
            .split(' ')
            .filter_map(|name| cli.find_subcommand(name))
        {
            let about = command
                .get_about()
                .map(ToString::to_string)
                .unwrap_or_default();
            let _ = writeln!(
                listing,
                "  {literal}{:width$}{literal:#}  {about}",
                command.get_name()
            );
        }
        listing.push('\n');
    }
    cli.help_template(TEMPLATE.replace(
        "{options}",
        &format!("{heading}Options:{heading:#}\n{{options}}"),
    ))
    .before_help(listing.trim_end().to_owned())
    .after_help("In a project, run `scc` to start. `scc COMMAND --help` shows a command's options.")
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn each_command_is_in_exactly_one_group() {
        let mut cli = crate::commands::Cli::command();
        cli.build();
        let mut visible: Vec<_> = cli
            .get_subcommands()
            .filter(|it| !it.is_hide_set())
            .map(Command::get_name)
            .collect();
        let mut grouped: Vec<_> = GROUPS
            .iter()
            .flat_map(|(_, names)| names.split(' '))
            .collect();
        visible.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(grouped, visible);
    }
}
