//! A workspace whose methods pay orders, by every way in. Each payment is a line in the file `paid`.

use std::fs::File;
use std::path::Path;

use loupe::queue::ListItems;
use loupe::types::{Item, Paging, Status};
use loupe::{Json, Options};

use super::{Desk, Ran, cli, eventually, json};

/// The file `mood` can make it die by a signal, before or after it has paid.
const PAY: &str = r#"read -r order
[ "$(cat mood)" != dies-early ] || kill -9 $$
echo "$order" >>paid
[ "$(cat mood)" != dies-late ] || kill -9 $$
"#;

const JEWEL: &str = "import { defineJewel } from 'loupe';
export default defineJewel('pay-row', {
  subject: ({ order }) => ({ order }),
  propose: async ({ order }) => ({ input: { order }, reasoning: 'It is due.' }),
});";

/// `pay` takes approvals and calls, `pay-auto` commits, `pay-row` commits for each new row of `orders`, and the caller
/// of `pay-self` pays by itself.
pub const MANIFEST: &str = "
[[methods]]
id = 'pay'
command = ['sh', 'pay.sh']
subject = ['order']
attribution_window = '900d'
[[methods]]
id = 'pay-auto'
command = ['sh', 'pay.sh']
autonomy = 'auto'
agents = ['cli']
attribution_window = '900d'
[[methods]]
id = 'pay-row'
command = ['sh', 'pay.sh']
autonomy = 'auto'
jewel = { path = 'pay.jewel.ts' }
on_insert = { table = 'orders', as = 'order' }
attribution_window = '900d'
[[methods]]
id = 'pay-self'
attribution_window = '900d'
";

pub fn order(name: impl std::fmt::Display) -> String {
    format!(r#"{{"order":"{name}"}}"#)
}

impl Desk {
    pub fn paying() -> Self {
        let desk =
            Self::with_files(&[("loupe.toml", MANIFEST), ("pay.sh", PAY), ("pay.jewel.ts", JEWEL), ("mood", "")]);
        assert_eq!(desk.cli("tables create orders --fields note").status, 0);
        desk
    }

    /// How many times the order with this input has been paid.
    pub fn payments(&self, input: &Json) -> usize {
        self.read("paid").lines().filter(|line| json(line).same(input)).count()
    }

    pub fn items(&self, status: Status) -> Vec<Item> {
        self.run(ListItems { status: Some(status), paging: Paging::first(1_000), ..Default::default() }).items
    }

    pub fn unacked(&self) -> Vec<Item> {
        self.run(ListItems { unacked: true, paging: Paging::first(1_000), ..Default::default() }).items
    }

    /// While `work` runs, no command's outcome can be stored, as if the disk filled while the command ran.
    pub fn with_failing_outcomes<T>(&self, work: impl FnOnce() -> T) -> T {
        let fault = "CREATE TRIGGER full BEFORE DELETE ON tokens BEGIN SELECT RAISE(ABORT, 'disk is full'); END";
        self.database().execute_batch(fault).unwrap();
        let result = work();
        self.database().execute_batch("DROP TRIGGER full").unwrap();
        result
    }

    /// From now on, new rows wait for [`take_up_rows`](Self::take_up_rows).
    pub fn leave_rows_waiting(&self) {
        drop(self.engine.start_background().unwrap());
    }

    pub fn take_up_rows(&self) {
        let background = self.engine.start_background().unwrap();
        let jobs = || self.database().query_row("SELECT count(*) FROM jewel_jobs", [], |row| row.get::<_, i64>(0));
        eventually("the jewels have seen each row", || jobs() == Ok(0));
        drop(background);
        self.engine.wait_for_jewels(None);
    }

    /// Restores the backup `kept`, and returns what the command reported. With `is_lost`, the database is deleted first.
    pub fn restored(self, is_lost: bool) -> (Self, Ran) {
        let mut report = None;
        let desk = self.restarted(|folder| {
            if is_lost {
                delete_database(folder);
            }
            report = Some(cli(folder, "restore kept --json"));
        });
        let report = report.unwrap();
        assert_eq!(report.status, 0, "{}", report.stdout);
        (desk, report)
    }

    /// A watchdog kills a dead loupe's commands, which takes a moment.
    pub fn until_commands_end(&self) {
        let locks = || std::fs::read_dir(self.folder.path().join(".loupe/engines")).into_iter().flatten().flatten();
        let is_held = |path: &Path| File::open(path).is_ok_and(|file| file.try_lock_shared().is_err());
        eventually("no command runs", || {
            !locks().any(|lock| lock.file_name().to_string_lossy().starts_with("call-") && is_held(&lock.path()))
        });
    }

    /// Another engine, whose writes wait for `lock_wait` at most.
    pub fn impatient(&self, lock_wait: std::time::Duration) -> loupe::Engine {
        loupe::Engine::open_with(self.folder.path(), Options::default().lock_wait(lock_wait)).unwrap()
    }
}

pub fn delete_database(folder: &Path) {
    for suffix in ["", "-wal", "-shm"] {
        drop(std::fs::remove_file(folder.join(format!("{}{suffix}", super::DATABASE))));
    }
}
