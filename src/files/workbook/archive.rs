//! The zip archive that most kinds of workbook are.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};

use zip::ZipArchive;

use crate::domain::limits;

/// Where a part's time of change stands in its own header, and in the archive's directory.
const TIME_OFFSETS: (u64, u64) = (10, 12);

/// Some programs stamp a part's header and the directory a moment apart. Spreadsheet programs accept that, and the `zip`
/// crate does not. Returns a copy in which the two agree, if they do not in this file.
pub fn with_matching_times(mut file: &File) -> io::Result<Option<File>> {
    let archive = ZipArchive::new(BufReader::new(file))?;
    let (mut copy, mut source) = (None, file);
    let mut time_at = |offset: u64| {
        let mut time = [0; 4];
        source.seek(SeekFrom::Start(offset)).and_then(|_| source.read_exact(&mut time)).map(|()| time)
    };
    for index in 0..archive.len() {
        let part = archive.by_index_data(index)?;
        let own = part.header_start() + TIME_OFFSETS.0;
        let time = time_at(part.central_header_start() + TIME_OFFSETS.1)?;
        if time_at(own)? != time {
            let mut mended: File = match copy {
                Some(mended) => mended,
                None => {
                    let mut whole = tempfile::tempfile()?;
                    file.rewind().and_then(|()| io::copy(&mut file, &mut whole)).map(|_| whole)?
                }
            };
            mended.seek(SeekFrom::Start(own)).and_then(|_| mended.write_all(&time))?;
            copy = Some(mended);
        }
    }
    Ok(copy)
}

/// The unpacked size, counted only until it passes the limit. The sizes that an archive declares tell a large one at
/// once. They can lie, so it is unpacked as well.
pub fn unpacked_size(archive: &mut ZipArchive<impl Read + Seek>) -> io::Result<usize> {
    let declared = archive.decompressed_size().unwrap_or(0).try_into().unwrap_or(usize::MAX);
    let mut total = 0;
    for index in 0..archive.len() {
        if declared.max(total) > limits::WORKBOOK_BYTES {
            break;
        }
        let mut part = archive.by_index(index)?.take(limits::WORKBOOK_BYTES as u64 + 1);
        total += io::copy(&mut part, &mut io::sink())? as usize;
    }
    Ok(declared.max(total))
}
