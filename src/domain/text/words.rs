//! Small pieces of English for messages and screens.

/// `1 item`, `1,200 items`.
pub fn count(n: u64, noun: &str) -> String {
    format!("{} {noun}{}", thousands(n), if n == 1 { "" } else { "s" })
}

pub fn thousands(n: u64) -> String {
    if n < 1000 { n.to_string() } else { format!("{},{:03}", thousands(n / 1000), n % 1000) }
}

/// Only a true 0 or 1 reads as `0%` or `100%`.
pub fn percent(share: f64) -> String {
    let whole = (share * 100.0).round();
    format!("{}%", if share > 0.0 && share < 1.0 { whole.clamp(1.0, 99.0) } else { whole })
}

/// `1.9%`, `5%`: for error rates, where a whole point is much.
pub fn fine_percent(share: f64) -> String {
    let tenths = (share * 1_000.0).round();
    format!("{}%", if share > 0.0 { tenths.max(1.0) } else { tenths } / 10.0)
}

/// The start of a user's text, for quoting in a message.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The first few of `names`, and how many more there are.
pub fn some_of<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    let mut names = names.into_iter();
    let shown = names.by_ref().take(8).map(|name| excerpt(name.as_ref())).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// ` Did you mean 'x'?` for the nearest of `known`, more modestly if it is not near, or nothing if there are none.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let name = excerpt(name).to_lowercase();
    match known.into_iter().map(|known| (strsim::osa_distance(&name, &known.to_lowercase()), known)).min() {
        Some((distance, best)) if distance * 2 <= name.len().max(best.len()) => format!(" Did you mean '{best}'?"),
        Some((_, best)) => format!(" The nearest is '{best}'."),
        None => String::new(),
    }
}

/// Names match without regard to case or outer spaces.
pub fn fold(name: &str) -> String {
    name.trim().to_lowercase()
}

/// `text`, with a mark in place of each secret. One of under four bytes would be found in any text, and is left.
pub fn without<'a>(text: &str, secrets: impl IntoIterator<Item = &'a str>) -> String {
    secrets
        .into_iter()
        .filter(|secret| secret.len() >= 4)
        .fold(text.into(), |text, secret| text.replace(secret, "[secret]"))
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn sha256(text: &str) -> [u8; 32] {
    use sha2::Digest;
    sha2::Sha256::digest(text.as_bytes()).into()
}

/// With one space in place of each run of spaces, line breaks and control characters, and none at the ends.
pub fn single_spaced(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}
