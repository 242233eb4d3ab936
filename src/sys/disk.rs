//! Questions about the disk that a path is on.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

pub use super::platform::files::{Stamp, file_identity, free_bytes, open_to_lock, stamp, sync};

/// The absolute path with its links resolved, in the form that people and other programs write.
pub fn canonical(path: &Path) -> io::Result<PathBuf> {
    dunce::canonicalize(path)
}

/// A path within the workspace as the manifest writes it, with `/` between its parts.
pub fn with_slashes(path: &Path) -> Option<String> {
    Some(path.to_str()?.replace(std::path::MAIN_SEPARATOR, "/"))
}

/// Opens the file at `path`, which is created if need be, and waits until this process alone has its lock.
pub fn lock(path: &Path) -> io::Result<File> {
    let file = File::create(path)?;
    file.lock()?;
    Ok(file)
}

/// The type of the file system that `path` is on, if that is a network file system. `path` has to be canonical.
#[cfg(target_os = "linux")]
pub fn network_file_system(path: &Path) -> Option<String> {
    let mounts = std::fs::read("/proc/self/mounts").ok()?;
    network_mount(&String::from_utf8_lossy(&mounts), path).map(str::to_owned)
}

#[cfg(target_os = "macos")]
pub fn network_file_system(path: &Path) -> Option<String> {
    let name = rustix::fs::statfs(path).ok()?.f_fstypename;
    let name: String =
        name.iter().take_while(|byte| **byte != 0).map(|byte| char::from(byte.cast_unsigned())).collect();
    NETWORK_TYPES.contains(&name.as_str()).then_some(name)
}

/// A share is known by its path. Making a path canonical turns a mapped drive into one.
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub fn network_file_system(path: &Path) -> Option<String> {
    use std::path::{Component, Prefix};
    let Component::Prefix(prefix) = path.components().next()? else { return None };
    matches!(prefix.kind(), Prefix::UNC(..) | Prefix::VerbatimUNC(..)).then(|| "smb".into())
}

/// These keep their files on another machine, or on the host of a virtual one.
#[cfg(any(target_os = "linux", target_os = "macos"))]
#[rustfmt::skip]
const NETWORK_TYPES: &[&str] = &[
    "nfs", "nfs4", "cifs", "smb3", "smbfs", "9p", "afs", "ceph", "lustre", "gpfs", "beegfs", "davfs", "vboxsf",
    "virtiofs", "fuse.sshfs", "fuse.rclone", "fuse.s3fs", "fuse.gcsfuse", "fuse.glusterfs", "fuse.ceph-fuse",
    "fuse.juicefs", "fuse.gvfsd-fuse", "fuse.vmhgfs-fuse", "afpfs", "webdav",
];

/// `mounts` is in the format of fstab(5). Of two mounts at one place, the later hides the earlier.
#[cfg(target_os = "linux")]
fn network_mount<'a>(mounts: &'a str, path: &Path) -> Option<&'a str> {
    let mount = |line: &'a str| {
        let mut fields = line.split(' ').skip(1);
        Some((fields.next()?.replace("\\040", " "), fields.next()?))
    };
    let above = mounts.lines().filter_map(mount).filter(|(place, _)| path.starts_with(place));
    let (_, kind) = above.max_by_key(|(place, _)| place.len())?;
    NETWORK_TYPES.contains(&kind).then_some(kind)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_mount_above_a_path_says_whether_it_is_on_a_network() {
        let mounts = "/dev/sda1 / ext4 rw 0 0\nnas:/x /mnt/team\\040files nfs4 rw 0 0\n\
                      tmpfs /mnt/team\\040files/local tmpfs rw 0 0\nme@host: /home/far fuse.sshfs rw 0 0\n";
        let kind = |path: &str| network_mount(mounts, Path::new(path));
        assert_eq!(kind("/mnt/team files/desk/.loupe"), Some("nfs4"));
        assert_eq!(kind("/home/far/desk"), Some("fuse.sshfs"));
        assert_eq!(kind("/mnt/team files/local/desk"), None);
        assert_eq!(kind("/home/farther"), None);
    }
}
