//! The ways in which the layers settle on one value.

use std::collections::HashSet;

use serde::Serialize;
use serde_json::json;

use super::stack::{ConfigLayer, TrustLevel};
use crate::findings::{Decision, Denial, Findings, Ignored, Layer, Sourced};
use crate::format::Settings;

pub(super) struct Values<'a> {
    pub layers: &'a [ConfigLayer<'a>],
    pub findings: &'a mut Findings,
}

/// Whether the first value is at least as strict as the second.
pub(super) type AsStrict<T> = fn(&T, &T) -> bool;

impl Values<'_> {
    /// The authority sets the value; every other layer can only make it stricter.
    pub fn tighten<T: Serialize + PartialEq>(
        &mut self,
        field: &str,
        default: T,
        as_strict: AsStrict<T>,
        read: impl Fn(&Settings) -> Option<T>,
    ) -> Sourced<T> {
        self.settle(field, default, read, |layer, asked, current| {
            // `security` and `defaults` both belong to the authority, and the stricter of them
            // holds.
            let free =
                layer.trust_level == TrustLevel::Authority && current.source == Layer::BuiltIn;
            (!free && !as_strict(asked, &current.value))
                .then(|| Denial::Looser(current.source.clone()))
        })
    }

    /// Like [`Self::tighten`], but the highest layer that sets the key may also loosen the default.
    pub fn set_then_tighten<T: Serialize + PartialEq>(
        &mut self,
        field: &str,
        default: T,
        as_strict: AsStrict<T>,
        read: impl Fn(&Settings) -> Option<T>,
    ) -> Sourced<T> {
        self.settle(field, default, read, |layer, asked, current| {
            match layer.trust_level {
                TrustLevel::Authority => None,
                _ if as_strict(asked, &current.value) => None,
                _ if current.source != Layer::BuiltIn => {
                    Some(Denial::Looser(current.source.clone()))
                }
                _ => unless_approved(layer),
            }
        })
    }

    /// The highest layer that sets the key decides.
    pub fn pin<T: Serialize + PartialEq>(
        &mut self,
        field: &str,
        read: impl Fn(&Settings) -> Option<T>,
    ) -> Sourced<Option<T>> {
        self.settle(
            field,
            None,
            |settings| read(settings).map(Some),
            |layer, _, current| match current.source {
                Layer::BuiltIn => unless_approved(layer),
                _ => Some(Denial::AlreadySet(current.source.clone())),
            },
        )
    }

    /// For a preference: the lowest layer that sets the key decides.
    pub fn prefer<T: Serialize + PartialEq>(
        &mut self,
        field: &str,
        read: impl Fn(&Settings) -> Option<T>,
    ) -> Sourced<Option<T>> {
        let earlier = |layer: &ConfigLayer<'_>| {
            (layer.trust_level == TrustLevel::Earlier).then_some(Denial::Unapproved)
        };
        self.settle(
            field,
            None,
            |settings| read(settings).map(Some),
            |layer, _, _| earlier(layer),
        )
    }

    /// A list of what is allowed, which every layer after the authority can only shorten.
    pub fn narrow<T: Serialize + PartialEq + Clone>(
        &mut self,
        field: &str,
        default: Vec<T>,
        read: impl Fn(&Settings) -> Option<Vec<T>>,
    ) -> Sourced<Vec<T>> {
        let mut current = Sourced::built_in(default);
        for layer in self.layers {
            let Some(asked) = read(&layer.settings) else {
                continue;
            };
            let free =
                layer.trust_level == TrustLevel::Authority && current.source == Layer::BuiltIn;
            let granted: Vec<T> = asked
                .iter()
                .filter(|item| free || current.value.contains(item))
                .cloned()
                .collect();
            if granted != asked {
                self.ignore(
                    layer,
                    field,
                    &asked,
                    &granted,
                    Denial::Looser(current.source.clone()),
                );
            }
            if free || current.value.iter().any(|item| !granted.contains(item)) {
                current = Sourced {
                    value: granted,
                    source: layer.source.clone(),
                };
            }
        }
        self.decide(field, &current);
        current
    }

    /// A list of restrictions, to which every layer can add.
    pub fn gather<T: Serialize + Clone>(
        &mut self,
        field: &str,
        read: impl Fn(&Settings) -> &[T],
    ) -> Vec<Sourced<T>> {
        let mut seen = HashSet::new();
        let mut gathered = Vec::new();
        for layer in self.layers {
            let fresh = read(&layer.settings)
                .iter()
                .filter(|item| seen.insert(json!(item).to_string()));
            gathered.extend(fresh.map(|item| Sourced {
                value: item.clone(),
                source: layer.source.clone(),
            }));
        }
        gathered.iter().for_each(|item| self.decide(field, item));
        gathered
    }

    fn settle<T: Serialize + PartialEq>(
        &mut self,
        field: &str,
        default: T,
        read: impl Fn(&Settings) -> Option<T>,
        objection: impl Fn(&ConfigLayer<'_>, &T, &Sourced<T>) -> Option<Denial>,
    ) -> Sourced<T> {
        let mut current = Sourced::built_in(default);
        let mut refused = Vec::new();
        for layer in self.layers {
            let Some(asked) = read(&layer.settings) else {
                continue;
            };
            if asked == current.value
                && (current.source != Layer::BuiltIn || layer.trust_level == TrustLevel::Earlier)
            {
                continue;
            }
            match objection(layer, &asked, &current) {
                None => {
                    current = Sourced {
                        value: asked,
                        source: layer.source.clone(),
                    }
                }
                Some(reason) => refused.push((layer, asked, reason)),
            }
        }
        for (layer, asked, reason) in refused
            .into_iter()
            .filter(|(_, asked, _)| *asked != current.value)
        {
            self.ignore(layer, field, &asked, &current.value, reason);
        }
        self.decide(field, &current);
        current
    }

    pub fn decide<T: Serialize>(&mut self, field: &str, decided: &Sourced<T>) {
        self.findings.decisions.push(Decision::new(
            field.into(),
            &decided.value,
            &decided.source,
            None,
        ));
    }

    pub fn ignore(
        &mut self,
        layer: &ConfigLayer<'_>,
        field: &str,
        asked: &impl Serialize,
        given: &impl Serialize,
        reason: Denial,
    ) {
        if layer.trust_level != TrustLevel::Earlier {
            self.findings.ignored.push(Ignored {
                field: field.into(),
                requested_value: json!(asked),
                effective_value: json!(given),
                source: layer.source.clone(),
                reason,
            });
        }
    }
}

pub(super) fn unless_approved(layer: &ConfigLayer<'_>) -> Option<Denial> {
    matches!(
        layer.trust_level,
        TrustLevel::Unapproved | TrustLevel::Earlier
    )
    .then_some(Denial::Unapproved)
}
