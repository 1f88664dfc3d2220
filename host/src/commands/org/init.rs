use std::path::PathBuf;

use clap::{Args, ValueEnum};
use scc_base::error::Result;
use scc_base::output::{Report, table};
use serde_json::json;

use crate::templates::{self, OrgTemplate};

/// Write an organisation's file from a template
#[derive(Args)]
pub struct InitArgs {
    /// What to start from
    #[arg(short, long, value_enum, default_value_t)]
    template: OrgTemplate,
    /// The organisation's name
    #[arg(short = 'n', long, default_value = "My Organisation")]
    org_name: String,
    /// The organisation's domain
    #[arg(short = 'd', long, default_value = "example.com")]
    org_domain: String,
    /// The file to write
    #[arg(short, long, default_value = "org-config.json")]
    output: PathBuf,
    /// Print it instead
    #[arg(long, conflicts_with = "output")]
    stdout: bool,
    /// Replace a file that is there
    #[arg(short, long)]
    force: bool,
    /// List the templates
    #[arg(short, long, alias = "list")]
    list_templates: bool,
}

pub fn run(args: &InitArgs) -> Result<Report> {
    if args.list_templates {
        let values = OrgTemplate::value_variants()
            .iter()
            .filter_map(ValueEnum::to_possible_value);
        let rows: Vec<[String; 2]> = values
            .map(|it| {
                [
                    it.get_name().into(),
                    it.get_help().map(ToString::to_string).unwrap_or_default(),
                ]
            })
            .collect();
        let templates: Vec<_> = rows
            .iter()
            .map(|[name, about]| json!({ "name": name, "description": about }))
            .collect();
        return Report::new(
            "OrgTemplateList",
            json!({ "templates": templates }),
            table(["TEMPLATE", "HOLDS"], rows),
        );
    }
    let text = args.template.render(&args.org_name, &args.org_domain)?;
    if args.stdout {
        return Report::new("OrgInit", json!({ "content": text }), &text);
    }
    templates::write(&args.output, &text, args.force)?;
    let path = args.output.display();
    Report::new(
        "OrgInit",
        json!({ "file": args.output }),
        format!("Wrote {path}. Edit it, then run `scc org validate {path}`."),
    )
}
