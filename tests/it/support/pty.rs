//! The binary on a pseudo-terminal of 80×24.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

use super::eventually;

pub struct Pty {
    screen: Arc<Mutex<vt100::Parser>>,
    written: Arc<AtomicUsize>,
    keys: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
}

pub fn spawn(
    folder: &Path,
    arguments: &[&str],
    variables: &[(&str, &str)],
) -> (Box<dyn MasterPty + Send>, Box<dyn Child + Send + Sync>) {
    let pair = portable_pty::native_pty_system().openpty(PtySize::default()).unwrap();
    let mut command = CommandBuilder::new(env!("CARGO_BIN_EXE_loupe"));
    command.args(arguments);
    command.cwd(folder);
    ["LOUPE_TOKEN", "VISUAL", "NO_COLOR"].iter().for_each(|name| command.env_remove(name));
    ["XDG_CONFIG_HOME", "XDG_STATE_HOME"].iter().for_each(|name| command.env(name, folder));
    variables.iter().for_each(|(name, value)| command.env(name, value));
    let child = pair.slave.spawn_command(command).unwrap();
    (pair.master, child)
}

impl Pty {
    pub fn open(folder: &Path, arguments: &[&str], variables: &[(&str, &str)]) -> Self {
        let (master, child) = spawn(folder, arguments, variables);
        let (screen, mut output) = (
            Arc::new(Mutex::new(vt100::Parser::new(24.try_into().unwrap(), 80.try_into().unwrap(), 0))),
            master.try_clone_reader().unwrap(),
        );
        let (parser, mut bytes) = (screen.clone(), [0; 8192]);
        let written = Arc::<AtomicUsize>::default();
        let counted = written.clone();
        std::thread::spawn(move || {
            while let Ok(read @ 1..) = output.read(&mut bytes) {
                parser.lock().unwrap().process(&bytes[..read]);
                counted.fetch_add(read, Ordering::SeqCst);
            }
        });
        Self { screen, written, keys: master.take_writer().unwrap(), child, master }
    }

    pub fn text(&self) -> String {
        self.screen.lock().unwrap().screen().contents()
    }

    pub fn cells(&self) -> vt100::Screen {
        self.screen.lock().unwrap().screen().clone()
    }

    /// How many bytes it has written to the terminal.
    pub fn written(&self) -> usize {
        self.written.load(Ordering::SeqCst)
    }

    pub fn process(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    #[track_caller]
    pub fn see(&mut self, text: &str) -> &mut Self {
        eventually(&format!("the screen shows '{text}'"), || self.text().contains(text));
        self
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keys.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.process());
        assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Waits for the end, and checks that the terminal is as a shell needs it.
    #[track_caller]
    pub fn ends_restored(&mut self) {
        eventually("loupe ends", || self.child.try_wait().unwrap().is_some());
        eventually("the screen is given back", || {
            let parser = self.screen.lock().unwrap();
            let screen = parser.screen();
            !screen.alternate_screen()
                && !screen.hide_cursor()
                && !screen.bracketed_paste()
                && screen.mouse_protocol_mode() == Default::default()
        });
        #[cfg(unix)]
        assert!(format!("{:?}", self.master.get_termios().unwrap().local_flags).contains("ICANON"));
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.text());
        }
        drop(self.child.kill());
    }
}
