//! The JSON Schema of `irmigrate.toml`, from the types that read it and the passes' own options.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::file::FileKeys;
use crate::passes::{PassOption, Registry, RuleDefinition};
use crate::pipeline::{Recipe, Settings};

pub(crate) fn generate(registry: &Registry) -> String {
    let reference = |name: &str| json!({"$ref": format!("#/definitions/{name}")});
    let mut definitions = fields_of::<Settings>();
    definitions.insert("options".into(), options(registry));
    let mut rule = table(
        "A rewrite of tokens, or a report, which adds to the recipe.",
        fields_of::<RuleDefinition>(),
    );
    rule["required"] = json!(["name", "match"]);
    definitions.insert("rule".into(), json!({"type": "array", "items": rule}));
    definitions.insert(
        "migration".into(),
        json!({
            "description": "A built-in recipe, or a `.toml` recipe of your own.",
            "type": "string",
            "examples": Recipe::built_in().collect::<Vec<_>>(),
        }),
    );
    let layer: Map<_, _> = definitions.keys().map(|key| (key.clone(), reference(key))).collect();

    let mut per_path = layer.clone();
    per_path.insert(
        "paths".into(),
        json!({
            "description": "Patterns as in `.gitignore`, for the files that the override is for.",
            "type": "array",
            "items": {"type": "string"},
        }),
    );
    let mut per_path = table("Other settings for some paths. The later override wins.", per_path);
    per_path["required"] = json!(["paths"]);

    let mut top = layer;
    top.extend(fields_of::<FileKeys>());
    top.insert("version".into(), json!({"description": "The version of this format.", "const": 1}));
    top.insert("override".into(), json!({"type": "array", "items": per_path}));
    let mut schema = table("The configuration of irmigrate.", top);
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = "irmigrate.toml".into();
    schema["definitions"] = definitions.into();
    format!("{schema:#}\n")
}

fn table(description: &str, keys: Map<String, Value>) -> Value {
    json!({"description": description, "type": "object", "properties": keys, "additionalProperties": false})
}

/// Without defaults, which are those of `config.toml` and not of the type.
fn fields_of<T: JsonSchema>() -> Map<String, Value> {
    let generator = SchemaSettings::draft07()
        .with(|settings| settings.inline_subschemas = true)
        .into_generator();
    let schema = generator.into_root_schema_for::<T>();
    let mut fields =
        schema.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
    for field in fields.values_mut().filter_map(Value::as_object_mut) {
        field.remove("default");
    }
    fields
}

fn options(registry: &Registry) -> Value {
    let passes = registry.passes().iter().filter(|pass| !pass.options.is_empty()).map(|pass| {
        let options =
            pass.options.iter().map(|declared| (declared.name.to_owned(), option(declared)));
        (pass.name.to_owned(), table(pass.summary, options.collect()))
    });
    table("The options of passes, by pass.", passes.collect())
}

fn option(option: &PassOption) -> Value {
    let default = option.default_value();
    let mut schema = match default {
        toml::Value::Array(_) => json!({"type": "array", "items": {"type": "string"}}),
        toml::Value::Table(_) => {
            json!({"type": "object", "additionalProperties": {"type": "string"}})
        }
        _ => json!({"type": default.type_str()}),
    };
    schema["description"] = option.help.into();
    schema["default"] = json!(default);
    schema
}
