//! A federated team's own file.

use scc_base::error::{Error, Kind, Result};

use super::org::{Marketplaces, OrgFile, Profile, SchemaVersion};
use super::parse::{Document, Syntax};
use super::pattern::Pattern;
use super::plugin::{OFFICIAL_MARKETPLACE, PluginId, PluginRef};
use super::settings::with_settings;

with_settings! {
    /// The file that a federated team keeps in its own repository.
    #[serde(default, deny_unknown_fields, expecting = "a team config")]
    #[schemars(extend("required" = ["schema_version"]))]
    pub struct TeamFile {
        /// A hint for editors.
        #[serde(rename = "$schema")]
        pub schema: Option<String>,
        pub schema_version: Option<SchemaVersion>,
        /// Plugins that the team adds.
        pub enabled_plugins: Vec<PluginRef>,
        /// Removes entries from `enabled_plugins`. The organisation's own plugins stay.
        pub disabled_plugins: Vec<Pattern>,
        /// Subject to the team's `trust` in the organisation's file.
        pub marketplaces: Marketplaces,
    }
}

impl TeamFile {
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let document = Document::decode(name, bytes, Syntax::Json)?;
        let file: Self = document.parse_settings()?;
        match file.schema_version {
            Some(_) => Ok(file),
            None => {
                Err(document.error_at(&[], "missing key `schema_version`; set it to \"1.0.0\""))
            }
        }
    }

    /// One marketplace that the organisation does not trust the team with rejects the whole file.
    pub fn check_against(&self, org: &OrgFile, team: &str, profile: &Profile) -> Result<()> {
        self.safety_net
            .check(&[
                &org.security.safety_net,
                &org.defaults.safety_net,
                &profile.safety_net,
            ])
            .map_err(|problem| {
                Error::new(
                    Kind::Config,
                    format!("`safety_net` in the file of team `{team}` is not valid"),
                )
                .cause(problem)
            })?;
        let trust = &profile.trust;
        let of_org = &org.marketplaces;
        let built_in = PluginId::built_in().marketplace;
        for (name, source) in self.marketplaces.iter() {
            let mut taken = of_org
                .keys()
                .chain([&built_in])
                .map(|it| it.as_str())
                .chain([OFFICIAL_MARKETPLACE]);
            let why = if !trust.allow_additional_marketplaces {
                "its `trust.allow_additional_marketplaces` is not true".into()
            } else if taken.any(|it| it.eq_ignore_ascii_case(name.as_str())) {
                "that name is taken".into()
            } else if !trust.permits(source) {
                format!(
                    "`{}` matches none of its `trust.marketplace_source_patterns`",
                    source.shown()
                )
            } else {
                continue;
            };
            return Err(Error::new(
                Kind::Governance,
                format!("team `{team}` cannot add the marketplace `{name}`"),
            )
            .cause(why)
            .hint("change the team's file, or ask the organisation's admin"));
        }
        Ok(())
    }
}
