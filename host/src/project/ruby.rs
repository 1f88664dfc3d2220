//! Ruby, with Bundler.

use super::needs::Needs;
use super::tree::ProjectTree;

/// Best first.
const LINES: [&str; 5] = ["3.4", "3.3", "3.2", "4.0", "3.1"];

pub(super) fn detect(tree: &ProjectTree, needs: &mut Needs) {
    for gemfile in tree
        .named(&["Gemfile"])
        .filter(|gemfile| !tree.is_below(gemfile, &["Gemfile"]))
    {
        let text = tree.text(gemfile);
        // Such as `ruby ">= 3.1", "< 3.4"`. A line that names a file is covered by that file.
        let arguments = text
            .lines()
            .find_map(|line| line.strip_prefix("ruby "))
            .filter(|it| it.starts_with(['"', '\'']));
        let bounds: Vec<&str> = arguments
            .unwrap_or_default()
            .split(['"', '\''])
            .skip(1)
            .step_by(2)
            .collect();
        needs.want_in_range("ruby", &bounds.join(","), &LINES, gemfile);
        // A gemspec loads the project's code, which the download does not have.
        needs.install(
            gemfile,
            "bundle install",
            "sed -i /^gemspec/d Gemfile && bundle cache --no-install",
        );
    }
}
