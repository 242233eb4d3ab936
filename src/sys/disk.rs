//! Questions about the disk that a path is on.

use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// The bytes that can still be written there, or `u64::MAX` if the system does not say.
pub fn free_bytes(path: &Path) -> u64 {
    rustix::fs::statvfs(path).map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}

/// Flushes a file, or a folder's list of names, to the disk.
pub fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Tells a file from another one that is later put at the same path. `None` if there is no such file.
pub fn file_identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

/// A file's inode, length and time of last change. It differs after any write to the file, or its replacement.
pub type Stamp = (u64, u64, i64, i64);

/// `None` if there is no such file.
pub fn stamp(path: &Path) -> Option<Stamp> {
    path.metadata().ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

/// Opens the file at `path`, which is created if need be, and waits until this process alone has its lock.
pub fn lock(path: &Path) -> io::Result<File> {
    let file = File::create(path)?;
    file.lock()?;
    Ok(file)
}

/// The type of the file system that `path` is on, if that is a network file system. `path` has to be canonical.
pub fn network_file_system(path: &Path) -> Option<String> {
    let mounts = std::fs::read("/proc/self/mounts").ok()?;
    network_mount(&String::from_utf8_lossy(&mounts), path).map(str::to_owned)
}

/// These keep their files on another machine, or on the host of a virtual one.
#[rustfmt::skip]
const NETWORK_TYPES: &[&str] = &[
    "nfs", "nfs4", "cifs", "smb3", "smbfs", "9p", "afs", "ceph", "lustre", "gpfs", "beegfs", "davfs", "vboxsf",
    "virtiofs", "fuse.sshfs", "fuse.rclone", "fuse.s3fs", "fuse.gcsfuse", "fuse.glusterfs", "fuse.ceph-fuse",
    "fuse.juicefs", "fuse.gvfsd-fuse", "fuse.vmhgfs-fuse",
];

/// `mounts` is in the format of fstab(5). Of two mounts at one place, the later hides the earlier.
fn network_mount<'a>(mounts: &'a str, path: &Path) -> Option<&'a str> {
    let mount = |line: &'a str| {
        let mut fields = line.split(' ').skip(1);
        Some((fields.next()?.replace("\\040", " "), fields.next()?))
    };
    let above = mounts.lines().filter_map(mount).filter(|(place, _)| path.starts_with(place));
    let (_, kind) = above.max_by_key(|(place, _)| place.len())?;
    NETWORK_TYPES.contains(&kind).then_some(kind)
}

#[cfg(test)]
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
