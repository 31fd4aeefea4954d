//! `--arg NAME=VALUE`: a number for a parameter or for a field behind one, or an alias.

use std::str::FromStr;

use super::signature::Signature;
use crate::error::did_you_mean;
use crate::flow::{Plan, Role};
use crate::program::{Function, Parameter, ParameterKind};
use crate::{Error, Result};

#[derive(Debug, Clone, PartialEq)]
enum Value {
    Integer(i128),
    Float(f64),
    /// Another parameter, and a distance from it in bytes.
    Alias(String, i64),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Argument {
    typed: String,
    name: String,
    /// Offsets in bytes: `v[8]` is the field 8 bytes behind `v`.
    fields: Vec<i64>,
    value: Value,
}

fn integer(text: &str) -> Option<i128> {
    let text = text.replace([' ', '_'], "").to_lowercase();
    let (sign, digits) = text
        .strip_prefix('-')
        .map_or((1, text.trim_start_matches('+')), |rest| (-1, rest));
    let value = digits
        .strip_prefix("0x")
        .map_or_else(|| digits.parse(), |hex| u64::from_str_radix(hex, 16));
    Some(sign * i128::from(value.ok()?))
}

impl FromStr for Value {
    type Err = ();

    fn from_str(text: &str) -> std::result::Result<Self, ()> {
        let truth = ["false", "true"]
            .iter()
            .position(|word| text.eq_ignore_ascii_case(word));
        if let Some(value) = integer(text).or(truth.map(|bit| bit as i128)) {
            return Ok(Self::Integer(value));
        }
        if !text.starts_with(|first: char| first.is_alphabetic() || first == '_') {
            return text.parse().map(Self::Float).map_err(drop);
        }
        let (name, offset) = text.split_at(text.find(['+', '-']).unwrap_or(text.len()));
        let offset = if offset.is_empty() {
            Some(0)
        } else {
            integer(offset)
        };
        Ok(Self::Alias(
            name.trim().to_string(),
            offset.and_then(|offset| offset.try_into().ok()).ok_or(())?,
        ))
    }
}

impl FromStr for Argument {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        let parse = || {
            let (target, value) = typed.split_once('=')?;
            let mut parts = target.trim().split('[');
            let name = parts.next().filter(|name| !name.is_empty())?.to_string();
            let fields = parts.map(|part| integer(part.strip_suffix(']')?)?.try_into().ok());
            Some(Self {
                typed: typed.to_string(),
                name,
                fields: fields.collect::<Option<_>>()?,
                value: value.trim().parse().ok()?,
            })
        };
        parse().ok_or_else(|| {
            Error::input(format!(
                "--arg {typed}: expected NAME=VALUE, such as n=1000, 2=0x40, scale=0.5, v[8]=100 or \
                 dst=src+4"
            ))
        })
    }
}

impl Argument {
    /// Whether the function has the parameter that this names.
    pub fn fits(&self, function: &Function) -> bool {
        Signature::new(function.parameters.as_deref(), false)
            .find(&self.name)
            .is_some()
    }

    pub(super) fn apply(
        &self,
        signature: &Signature,
        function: &str,
        plan: &mut Plan,
    ) -> Result<()> {
        let (parameter, label) = self.parameter(&self.name, signature, function)?;
        let (mut label, mut kind) = (label.clone(), &parameter.kind);
        for &offset in &self.fields {
            self.make_pointer(&label, kind, plan)?;
            (label, kind) = (Plan::field_label(&label, offset), &ParameterKind::Opaque);
        }
        let role = match &self.value {
            Value::Alias(other, offset) => {
                let (other, of) = self.parameter(other, signature, function)?;
                if *of == label
                    || matches!(plan.roles.get(of), Some(Role::Alias { of, .. }) if *of == label)
                {
                    return Err(self.error("a pointer cannot be defined by itself"));
                }
                self.make_pointer(&label, kind, plan)?;
                self.make_pointer(of, &other.kind, plan)?;
                Role::Alias {
                    of: of.clone(),
                    offset: *offset,
                }
            }
            Value::Integer(value) => {
                Role::Given(self.bits(*value as f64, Some(*value), kind, signature)?)
            }
            Value::Float(value) => {
                let whole = (value.fract() == 0.0).then_some(*value as i128);
                Role::Given(self.bits(*value, whole, kind, signature)?)
            }
        };
        plan.roles.insert(label, role);
        Ok(())
    }

    fn error(&self, problem: impl std::fmt::Display) -> Error {
        Error::input(format!("--arg {}: {problem}", self.typed))
    }

    fn parameter<'s>(
        &self,
        name: &str,
        signature: &'s Signature,
        function: &str,
    ) -> Result<&'s (Parameter, String)> {
        signature.find(name).ok_or_else(|| {
            let names: Vec<&str> = signature
                .parameters
                .iter()
                .map(|(parameter, _)| parameter.name.as_str())
                .collect();
            self.error(match names.as_slice() {
                _ if !signature.typed => format!(
                    "the input does not name the parameters of {function}; give a position among \
                     the integers and pointers, such as --arg 1=1000, or build with -g"
                ),
                [] => format!("{function} has no parameters"),
                _ => format!(
                    "{function} has no parameter {name}, only {}{}",
                    names.join(", "),
                    did_you_mean(name, names.iter().copied())
                ),
            })
        })
    }

    fn make_pointer(&self, label: &str, kind: &ParameterKind, plan: &mut Plan) -> Result<()> {
        if !matches!(kind, ParameterKind::Pointer { .. } | ParameterKind::Opaque) {
            return Err(self.error("only pointers have fields and aliases"));
        }
        plan.roles.entry(label.to_string()).or_insert(Role::Pointer);
        Ok(())
    }

    /// The register's contents for a number, which is `whole` if it has no fraction.
    fn bits(
        &self,
        number: f64,
        whole: Option<i128>,
        kind: &ParameterKind,
        signature: &Signature,
    ) -> Result<u64> {
        let bytes = match *kind {
            ParameterKind::Float { bytes: 4 } => return Ok((number as f32).to_bits().into()),
            ParameterKind::Float { .. } => return Ok(number.to_bits()),
            ParameterKind::Pointer { .. } if whole != Some(0) => {
                return Err(
                    self.error("a pointer takes 0 for null, or another pointer such as src+4")
                );
            }
            ParameterKind::Integer { bytes } => u32::from(bytes.clamp(1, 8)),
            _ => 8,
        };
        let whole =
            whole.ok_or_else(|| self.error(format!("{} takes a whole number", self.name)))?;
        if !(-(1 << (8 * bytes - 1))..1 << (8 * bytes)).contains(&whole) {
            return Err(self.error(format!("{} has only {} bits", self.name, 8 * bytes)));
        }
        Ok(match bytes {
            4 if signature.extends_words => i64::from(whole as i32).cast_unsigned(),
            _ => whole as u64,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(text: &str) -> Value {
        text.parse::<Argument>().unwrap().value
    }

    #[test]
    fn numbers_are_read_as_people_type_them() {
        assert_eq!(value("n = 1_000"), Value::Integer(1000));
        assert_eq!(value("n=-0X10"), Value::Integer(-16));
        assert_eq!(value("n=1e9"), Value::Float(1e9));
        assert_eq!(value("on=true"), Value::Integer(1));
        assert_eq!(value("to=from - 8"), Value::Alias("from".to_string(), -8));
    }

    #[test]
    fn malformed_arguments_are_refused() {
        for text in ["n", "=3", "n=", "n=1,5", "v[x]=1", "a=b+c"] {
            assert!(text.parse::<Argument>().is_err(), "{text}");
        }
    }
}
