//! Stands in for `sh`, `echo` and the like under Wine, where the tests' methods need them. It runs the Linux program of
//! its own name. Wine can start one, but can neither wait for it nor pass it a pipe, so files do both.

use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let folder = format!("/tmp/unix-tool-{}-{:?}", std::process::id(), std::time::UNIX_EPOCH.elapsed().unwrap_or_default());
    let file = |name: &str| format!("Z:{folder}/{name}");
    fs::create_dir(file(""))?;
    let mut input = Vec::new();
    io::stdin().read_to_end(&mut input)?;
    fs::write(file("in"), input)?;

    let name = env::current_exe()?.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let words: Vec<String> =
        [name].into_iter().chain(env::args().skip(1)).map(|word| format!("'{}'", word.replace('\'', r"'\''"))).collect();
    let (line, f) = (words.join(" "), &folder);
    fs::write(file("run"), format!("PATH=/usr/bin:/bin; {line} <{f}/in >{f}/out 2>{f}/err; echo $? >{f}/s; mv {f}/s {f}/status"))?;
    Command::new(r"Z:\bin\sh").arg(format!("{f}/run")).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;

    while !fs::exists(file("status"))? {
        std::thread::sleep(Duration::from_millis(5));
    }
    io::stdout().write_all(&fs::read(file("out"))?)?;
    io::stdout().flush()?;
    io::stderr().write_all(&fs::read(file("err"))?)?;
    let status = fs::read_to_string(file("status"))?.trim().parse().map_err(io::Error::other)?;
    fs::remove_dir_all(file(""))?;
    std::process::exit(status)
}
