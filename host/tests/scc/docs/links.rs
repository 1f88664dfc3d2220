//! Pages name only files, headings and tests that exist.

use std::fs;
use std::process::Command;

use super::{pages, repository};
use crate::support::Outcome;

fn anchor(heading: &str) -> String {
    let kept = heading
        .trim_start_matches('#')
        .trim()
        .chars()
        .filter(|c| c.is_alphanumeric() || " -_".contains(*c));
    kept.collect::<String>().replace(' ', "-").to_lowercase()
}

#[test]
fn every_link_leads_somewhere() {
    let mut broken = Vec::new();
    for (page, text) in pages() {
        let links = text
            .split("](")
            .skip(1)
            .filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, fragment) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name(file)
            };
            let has_heading = |text: String| {
                text.lines()
                    .any(|line| line.starts_with('#') && anchor(line) == fragment)
            };
            if !target.exists()
                || !(fragment.is_empty() || fs::read_to_string(target).is_ok_and(has_heading))
            {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn every_promise_in_the_threat_model_names_a_real_test() {
    let mut search = Command::new("grep");
    search
        .args(["-rhoE", "fn [a-z0-9_]+", "guard", "host", "--include=*.rs"])
        .current_dir(repository());
    let functions = Outcome::of(&mut search).exits(0).stdout;

    let page = fs::read_to_string(repository().join("docs/threat-model.md")).unwrap();
    let promises = page
        .split("\n## ")
        .find(|section| section.starts_with("Promises"))
        .unwrap();
    let cells = promises
        .lines()
        .filter_map(|row| row.strip_suffix('|')?.rsplit('|').next());
    let tests: Vec<&str> = cells
        .flat_map(|cell| cell.split('`').skip(1).step_by(2))
        .collect();
    let missing: Vec<_> = tests
        .iter()
        .filter(|test| !functions.contains(&format!("fn {test}\n")))
        .collect();
    assert!(!tests.is_empty() && missing.is_empty(), "{missing:?}");
}
