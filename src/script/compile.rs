//! TypeScript to JavaScript, by oxc, with a map back to the lines that the author wrote.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use oxc::allocator::Allocator;
use oxc::codegen::{Codegen, CodegenOptions, CommentOptions};
use oxc::diagnostics::Diagnostics;
use oxc::parser::Parser;
use oxc::semantic::SemanticBuilder;
use oxc::span::SourceType;
use oxc::transformer::{TransformOptions, Transformer};
use parking_lot::Mutex;

use super::uses::Uses;
use crate::domain::error::{Error, Result};
use crate::domain::json::Object;
use crate::domain::limits::MIB;

/// The stack that a caller has to leave for the compiler.
pub const STACK_BYTES: usize = 12 * MIB;
/// The compiler recurses for each level of nesting, and has no limit of its own. A level takes at least one byte of
/// source, and at most this much stack.
const STACK_PER_BYTE: usize = if cfg!(debug_assertions) { 16 << 10 } else { 4 << 10 };
/// Only the part of a stack that is used takes memory.
const LARGEST_STACK: usize = 1_024 * MIB;

/// Line and column, from 0.
type Place = (u32, u32);

pub struct Compiled {
    source: String,
    pub code: String,
    pub uses: Uses,
    /// The schema of each exported function's input, or `null`.
    pub parameters: Object,
    /// Places in the code, in order, each with its place in the source.
    places: Vec<(Place, Place)>,
}

impl Compiled {
    /// Both count from 1.
    pub fn locate(&self, line: u32, column: u32) -> Place {
        let wanted = (line.saturating_sub(1), column.saturating_sub(1));
        let after = self.places.partition_point(|(place, _)| *place <= wanted);
        let on_line = |i: usize| self.places.get(i).filter(|(place, _)| place.0 == wanted.0);
        let found = after.checked_sub(1).and_then(on_line).or(on_line(after)).or(self.places[..after].last());
        found.map_or((line, column), |(_, (line, column))| (line + 1, column + 1))
    }
}

/// A file is compiled again only when its text has changed.
pub fn cached(name: &str, source: &str) -> Result<Arc<Compiled>> {
    static KEPT: LazyLock<Mutex<HashMap<String, Arc<Compiled>>>> = LazyLock::new(Mutex::default);
    if let Some(kept) = KEPT.lock().get(name).filter(|kept| kept.source == source) {
        return Ok(kept.clone());
    }
    let compiled = Arc::new(compile_with_room(name, source)?);
    KEPT.lock().insert(name.to_owned(), compiled.clone());
    Ok(compiled)
}

/// Compiles on a stack that is deep enough for any source of this length.
fn compile_with_room(name: &str, source: &str) -> Result<Compiled> {
    let stack = source.len().saturating_mul(STACK_PER_BYTE).min(LARGEST_STACK);
    if stack <= STACK_BYTES || name.starts_with("loupe:") {
        return compile(name, source);
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(stack).spawn_scoped(scope, || compile(name, source));
        let no_room = |cause| Error::too_large(format!("{name} is too large to compile here ({cause}). Split it up."));
        let failed = |_| Error::invalid(format!("The compiler failed on {name}. Simplify it."));
        thread.map_err(no_room)?.join().map_err(failed)?
    })
}

fn compile(name: &str, source: &str) -> Result<Compiled> {
    let check = |diagnostics: &Diagnostics| match diagnostics.errors().next() {
        None => Ok(()),
        Some(mistake) => {
            let offset = mistake.labels.first().map_or(0, |label| label.offset() as usize);
            let line = source.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
            Err(Error::invalid(format!("{name}:{line}: {}. Correct it.", mistake.message.trim_end_matches('.'))))
        }
    };
    let allocator = Allocator::default();
    let mut parsed = Parser::new(&allocator, source, SourceType::ts().with_module(true)).parse();
    check(&parsed.diagnostics)?;
    let analysed = SemanticBuilder::new_compiler().with_enum_eval(true).build(&parsed.program);
    check(&analysed.diagnostics)?;
    let parameters = super::parameters::of(&parsed.program);
    let scoping = analysed.semantic.into_scoping();
    let transformer = Transformer::new(&allocator, Path::new(name), &TransformOptions::default());
    check(&transformer.build_with_scoping(scoping, &mut parsed.program).diagnostics)?;
    let (source_map_path, comments) = (Some(name.into()), CommentOptions::disabled());
    let options = CodegenOptions { source_map_path, comments, ..CodegenOptions::default() };
    let made = Codegen::new().with_options(options).build(&parsed.program);
    let tokens = made.map.iter().flat_map(|map| map.get_tokens());
    let places = tokens.map(|it| ((it.get_dst_line(), it.get_dst_col()), (it.get_src_line(), it.get_src_col())));
    Ok(Compiled {
        source: source.to_owned(),
        places: places.collect(),
        uses: Uses::of(&made.code),
        parameters,
        code: made.code,
    })
}
