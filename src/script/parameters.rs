//! The JSON Schema of each exported function's input, where its TypeScript type is plain and in the same file.

use std::cell::Cell;
use std::collections::HashMap;

use oxc::ast::ast::{
    Declaration, ExportDefaultDeclarationKind, Expression, FormalParameters, Program, Statement, TSLiteral,
    TSSignature, TSType, TSTypeName, TSTypeOperatorOperator,
};

use crate::domain::json::{Json, Object};

/// This many types may make up one input. It also ends a type that refers to itself.
const MOST_TYPES: usize = 500;

enum Named<'a> {
    Alias(&'a TSType<'a>),
    Interface(&'a [TSSignature<'a>]),
}

#[derive(Default)]
struct File<'a> {
    types: HashMap<&'a str, Named<'a>>,
    functions: HashMap<&'a str, &'a FormalParameters<'a>>,
    /// Each export's name, and that of its function.
    exports: Vec<(&'a str, &'a str)>,
    visited: Cell<usize>,
}

/// By each exported function's name. It has `null` for one whose type is not plain.
pub fn of<'a>(program: &'a Program<'a>) -> Object {
    let mut file = File::default();
    for statement in &program.body {
        file.read(statement);
    }
    let input =
        |(export, local): &(&str, &str)| Some(((*export).to_owned(), file.input(file.functions.get(local)?).into()));
    file.exports.iter().filter_map(input).collect()
}

fn parameters_of<'a>(expression: &'a Expression<'a>) -> Option<&'a FormalParameters<'a>> {
    match expression {
        Expression::ArrowFunctionExpression(function) => Some(&function.params),
        Expression::FunctionExpression(function) => Some(&function.params),
        _ => None,
    }
}

fn typed(name: &str) -> Option<Json> {
    Some(Json::object([("type", name.into())]))
}

impl<'a> File<'a> {
    fn read(&mut self, statement: &'a Statement<'a>) {
        match statement {
            Statement::ExportDeclaration(export) => {
                let names = self.declare(&export.declaration);
                self.exports.extend(names.into_iter().map(|name| (name, name)));
            }
            Statement::ExportNamedDeclaration(export) => {
                let names = export.specifiers.iter().map(|it| (it.exported.name().as_str(), it.local.name().as_str()));
                self.exports.extend(names);
            }
            Statement::ExportDefaultDeclaration(export) => {
                let (local, parameters) = match &export.declaration {
                    ExportDefaultDeclarationKind::FunctionDeclaration(function) => ("default", Some(&*function.params)),
                    ExportDefaultDeclarationKind::Identifier(local) => (local.name.as_str(), None),
                    other => ("default", other.as_expression().and_then(parameters_of)),
                };
                self.functions.extend(parameters.map(|parameters| (local, parameters)));
                self.exports.push(("default", local));
            }
            other => {
                if let Some(declaration) = other.as_declaration() {
                    self.declare(declaration);
                }
            }
        }
    }

    /// Returns the names of the functions that it declares.
    fn declare(&mut self, declaration: &'a Declaration<'a>) -> Vec<&'a str> {
        let mut functions = Vec::new();
        match declaration {
            Declaration::FunctionDeclaration(function) => {
                functions.extend(function.id.as_ref().map(|id| (id.name.as_str(), &*function.params)));
            }
            Declaration::VariableDeclaration(variables) => functions.extend(
                variables
                    .declarations
                    .iter()
                    .filter_map(|it| Some((it.id.get_identifier_name()?.as_str(), parameters_of(it.init.as_ref()?)?))),
            ),
            Declaration::TSTypeAliasDeclaration(alias) if alias.type_parameters.is_none() => {
                self.types.insert(alias.id.name.as_str(), Named::Alias(&alias.type_annotation));
            }
            Declaration::TSInterfaceDeclaration(it) if it.type_parameters.is_none() && it.extends.is_empty() => {
                self.types.insert(it.id.name.as_str(), Named::Interface(&it.body.body));
            }
            _ => {}
        }
        self.functions.extend(functions.iter().copied());
        functions.into_iter().map(|(name, _)| name).collect()
    }

    fn input(&self, parameters: &FormalParameters) -> Option<Json> {
        self.visited.set(0);
        let Some(first) = parameters.items.first() else {
            return self.object(&[]).filter(|_| parameters.rest.is_none());
        };
        // The chat APIs take only an object as a tool's parameters.
        self.schema(&first.type_annotation.as_ref()?.type_annotation).filter(|it| it.get("properties").is_some())
    }

    fn schema(&self, of: &TSType) -> Option<Json> {
        if self.visited.replace(self.visited.get() + 1) >= MOST_TYPES {
            return None;
        }
        match of {
            TSType::TSStringKeyword(_) => typed("string"),
            TSType::TSNumberKeyword(_) => typed("number"),
            TSType::TSBigIntKeyword(_) => typed("integer"),
            TSType::TSBooleanKeyword(_) => typed("boolean"),
            TSType::TSNullKeyword(_) => typed("null"),
            TSType::TSLiteralType(it) => {
                let (kind, value) = match &it.literal {
                    TSLiteral::StringLiteral(text) => ("string", text.value.as_str().into()),
                    TSLiteral::NumericLiteral(number) => ("number", number.value.to_string().parse().ok()?),
                    TSLiteral::BooleanLiteral(flag) => ("boolean", flag.value.into()),
                    _ => return None,
                };
                Some(Json::object([("type", kind.into()), ("enum", Json::Array(vec![value]))]))
            }
            TSType::TSArrayType(array) => self.array(&array.element_type),
            TSType::TSParenthesizedType(inner) => self.schema(&inner.type_annotation),
            TSType::TSTypeOperatorType(it) if it.operator == TSTypeOperatorOperator::Readonly => {
                self.schema(&it.type_annotation)
            }
            TSType::TSTypeLiteral(object) => self.object(&object.members),
            TSType::TSUnionType(union) => self.union(&union.types),
            TSType::TSTypeReference(reference) => {
                let TSTypeName::IdentifierReference(name) = &reference.type_name else { return None };
                match (name.name.as_str(), reference.type_arguments.as_ref().map(|it| &it.params[..])) {
                    ("Array" | "ReadonlyArray", Some([element])) => self.array(element),
                    (name, None) => match self.types.get(name)? {
                        Named::Alias(alias) => self.schema(alias),
                        Named::Interface(members) => self.object(members),
                    },
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn array(&self, element: &TSType) -> Option<Json> {
        Some(Json::object([("type", "array".into()), ("items", self.schema(element)?)]))
    }

    fn union(&self, types: &[TSType]) -> Option<Json> {
        let defined = types.iter().filter(|it| !matches!(it, TSType::TSUndefinedKeyword(_)));
        let branches: Vec<Json> = defined.map(|it| self.schema(it)).collect::<Option<_>>()?;
        let kind = branches.first()?.get("type").cloned();
        let values: Option<Vec<&[Json]>> =
            branches.iter().map(|it| it.get("enum").filter(|_| it.get("type") == kind.as_ref())?.as_array()).collect();
        Some(match (&branches[..], kind.zip(values)) {
            ([only], _) => only.clone(),
            (_, Some((kind, values))) => Json::object([("type", kind), ("enum", Json::Array(values.concat()))]),
            _ => Json::object([("anyOf", Json::Array(branches.clone()))]),
        })
    }

    fn object(&self, members: &[TSSignature]) -> Option<Json> {
        let (mut properties, mut required) = (Object::new(), Vec::new());
        for member in members {
            let TSSignature::TSPropertySignature(property) = member else { return None };
            let name = property.key.static_name()?.into_owned();
            if !property.optional {
                required.push(Json::from(name.as_str()));
            }
            properties.insert(name, self.schema(&property.type_annotation.as_ref()?.type_annotation)?);
        }
        let required = (!required.is_empty()).then_some(("required", Json::Array(required)));
        Some(Json::object(
            [("type", "object".into()), ("properties", Json::Object(properties))].into_iter().chain(required),
        ))
    }
}
