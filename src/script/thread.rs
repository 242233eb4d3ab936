//! A script's own thread: its runtime, its limits and its event loop.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use rquickjs::convert::Coerced;
use rquickjs::{Context, Ctx, Function, Module, Object, Promise, Runtime, Value};

use super::modules::Modules;
use super::{Event, Order, Origin, ReadFile, SendOrder, Setup, Thrown, compile};
use crate::domain::json::Json;
use crate::domain::limits::{MIB, SCRIPT_BYTES};

/// What QuickJS may use of the thread's stack.
const STACK_BYTES: usize = 4 * MIB;
const THREAD_STACK: usize = STACK_BYTES + compile::STACK_BYTES;
/// For each call.
const CONSOLE_LINES: usize = 100;
const MESSAGE_CHARS: usize = 4_096;
/// The errors that the language itself throws.
const BUILT_IN_ERRORS: [&str; 5] = ["TypeError", "ReferenceError", "SyntaxError", "RangeError", "InternalError"];

/// The script's side of its line to the caller.
struct Outbox {
    emit: Box<dyn Fn(Event)>,
    printed: Cell<usize>,
}

impl Outbox {
    fn send(&self, event: Event) {
        (self.emit)(event);
    }

    fn print(&self, line: String) {
        match self.printed.replace(self.printed.get() + 1) {
            ..CONSOLE_LINES => self.send(Event::Prints(line)),
            CONSOLE_LINES => self.send(Event::Prints("…".into())),
            _ => {}
        }
    }
}

/// Starts the thread. `emit` is dropped when the thread ends.
pub fn start(setup: Setup, read: ReadFile, emit: impl Fn(Event) + Send + 'static) -> std::io::Result<SendOrder> {
    let ((orders, inbox), stop) = (channel(), Arc::new(AtomicBool::new(false)));
    let is_stopped = stop.clone();
    std::thread::Builder::new().name("script".into()).stack_size(THREAD_STACK).spawn(move || {
        let outbox = Rc::new(Outbox { emit: Box::new(emit), printed: Cell::default() });
        if let Err(thrown) = run(setup, read, &inbox, &outbox, is_stopped) {
            outbox.send(Event::Ends(Err(thrown)));
        }
    })?;
    Ok(Arc::new(move |order| {
        stop.fetch_or(matches!(order, Order::Stop), Ordering::Relaxed);
        let _ended_already = orders.send(order);
    }))
}

fn run(
    mut setup: Setup,
    read: ReadFile,
    orders: &Receiver<Order>,
    outbox: &Rc<Outbox>,
    is_stopped: Arc<AtomicBool>,
) -> Result<(), Thrown> {
    if setup.is_background {
        crate::sys::processes::lower_thread_priority();
    }
    let (globals, modules) = (std::mem::take(&mut setup.globals), Modules::new(setup, read));
    let context = context(&modules, is_stopped).map_err(|cause| Thrown::cut_off(cause.to_string()))?;
    context.with(|ctx| {
        let served = offer(&ctx, globals, &modules, outbox).and_then(|()| serve(&ctx, &modules, orders, outbox));
        served.map_err(|cause| thrown(&ctx, &modules, &cause))
    })
}

fn context(modules: &Modules, is_stopped: Arc<AtomicBool>) -> rquickjs::Result<Context> {
    let runtime = Runtime::new()?;
    runtime.set_memory_limit(SCRIPT_BYTES);
    runtime.set_max_stack_size(STACK_BYTES);
    runtime.set_loader(modules.clone(), modules.clone());
    runtime.set_interrupt_handler(Some(Box::new(move || is_stopped.load(Ordering::Relaxed))));
    runtime.set_host_promise_rejection_tracker(Some(Box::new(note_rejection)));
    Context::full(&runtime)
}

fn note_rejection<'js>(ctx: Ctx<'js>, promise: Value<'js>, reason: Value<'js>, is_handled: bool) {
    let noted =
        ctx.globals().get("__rejected").and_then(|note: Function| note.call::<_, ()>((promise, reason, is_handled)));
    if noted.is_err() {
        drop(ctx.catch());
    }
}

/// `Native` of `assets/runtime/bridge.ts`, which takes it out of the globals before any other code runs.
fn offer(ctx: &Ctx, globals: String, modules: &Modules, outbox: &Rc<Outbox>) -> rquickjs::Result<()> {
    let (native, modules, requests, console) =
        (Object::new(ctx.clone())?, modules.clone(), outbox.clone(), outbox.clone());
    let send = move |id: u32, op: String, json: String| requests.send(Event::Asks { id, op, json });
    let log = move |line: String| console.print(line);
    native.set("send", Function::new(ctx.clone(), send)?)?;
    native.set("log", Function::new(ctx.clone(), log)?)?;
    let imported = modules.clone();
    native.set("sources", Function::new(ctx.clone(), move || imported.sources())?)?;
    native.set("locate", Function::new(ctx.clone(), move |stack: String| modules.locate(&stack))?)?;
    native.set("setup", globals)?;
    ctx.globals().set("__native", native)
}

fn serve(ctx: &Ctx, modules: &Modules, orders: &Receiver<Order>, outbox: &Outbox) -> rquickjs::Result<()> {
    let (main, loaded) = Module::declare(ctx.clone(), "", "export * from 'loupe:main';")?.eval()?;
    loaded.finish::<()>()?;
    let (enter, deliver, idle): (Function, Function, Function) =
        (main.get("enter")?, main.get("deliver")?, main.get("idle")?);
    let mut call: Option<Promise> = None;
    loop {
        if let Err(failed) = ctx.drain_jobs() {
            return Err(ctx.throw(failed.into_value(ctx)?));
        }
        let mut end =
            call.as_ref().and_then(Promise::result).map(|result| result.map_err(|cause| thrown(ctx, modules, &cause)));
        let wait: f64 = if end.is_some() { 0.0 } else { idle.call((call.is_some(),))? };
        if wait < 0.0 {
            end = Some(Err(Thrown::cut_off("It waits for a promise that nothing is left to settle.")));
        }
        if let Some(end) = end {
            call = None;
            outbox.send(Event::Ends(end));
        }
        match orders.recv_timeout(Duration::try_from_secs_f64(wait.max(0.0) / 1e3).unwrap_or(Duration::MAX)) {
            Ok(Order::Call { entry, json }) => {
                outbox.printed.set(0);
                call = Some(enter.call((entry, json))?);
            }
            Ok(Order::Compile { name, source }) => {
                let compiled = compile::cached(&name, &source);
                outbox.send(Event::Ends(
                    compiled.map(|it| Json::Object(it.parameters.clone()).to_string()).map_err(Thrown::from),
                ));
            }
            Ok(Order::Deliver { id, is_done, json }) => deliver.call((id, is_done, json))?,
            Ok(Order::Stop | Order::Start(_)) | Err(RecvTimeoutError::Disconnected) => return Ok(()),
            Err(RecvTimeoutError::Timeout) => {}
        }
    }
}

fn thrown(ctx: &Ctx, modules: &Modules, cause: &rquickjs::Error) -> Thrown {
    let out_of_memory = format!("It ran out of memory: a run has {} MiB.", SCRIPT_BYTES / MIB);
    let value = match cause {
        rquickjs::Error::Exception => ctx.catch(),
        rquickjs::Error::Allocation => return Thrown::cut_off(out_of_memory),
        other => return Thrown::cut_off(format!("{other}.")),
    };
    let property = |key: &str| value.as_object()?.get::<_, Option<String>>(key).ok()?;
    let shown = || match value.is_object() {
        true => ctx.json_stringify(value.clone()).ok()??.to_string().ok(),
        false => value.get::<Coerced<String>>().ok().map(|text| text.0),
    };
    let message = property("message").or_else(shown).filter(|message| !message.is_empty());
    let message: String =
        message.as_deref().unwrap_or("It threw, and gave no reason.").chars().take(MESSAGE_CHARS).collect();
    let stack = modules.locate(&property("stack").unwrap_or_default());
    // With no room for an error, QuickJS throws null.
    if value.is_null() || message.starts_with("out of memory") {
        return Thrown { stack, ..Thrown::cut_off(out_of_memory) };
    }
    // Only an error that the engine sent has `details`.
    let is_loupes = value.as_object().is_some_and(|error| error.contains_key("details").unwrap_or(false));
    let is_built_in = property("name").is_some_and(|name| BUILT_IN_ERRORS.contains(&name.as_str()));
    Thrown { message, stack, origin: if is_loupes || is_built_in { Origin::Uncaught } else { Origin::Script } }
}
