//! A CSV file's texts and their labels.

use std::collections::BTreeSet;

pub struct Labelled {
    pub texts: Vec<String>,
    pub labels: Vec<String>,
}

impl Labelled {
    pub fn read(file: &str, source: &str, label: &str) -> Self {
        let mut reader = csv::Reader::from_path(file).unwrap();
        let [source, label] =
            [source, label].map(|name| reader.headers().unwrap().iter().position(|header| header == name).expect(name));
        let (texts, labels) =
            reader.records().map(Result::unwrap).map(|row| (row[source].to_owned(), row[label].to_owned())).unzip();
        Self { texts, labels }
    }

    pub fn options(&self) -> Vec<&str> {
        Vec::from_iter(self.labels.iter().map(String::as_str).collect::<BTreeSet<_>>())
    }

    pub fn shuffled(&self, seed: u64) -> Self {
        let mut rows: Vec<(String, String)> = self.texts.iter().cloned().zip(self.labels.iter().cloned()).collect();
        fastrand::Rng::with_seed(seed).shuffle(&mut rows);
        let (texts, labels) = rows.into_iter().unzip();
        Self { texts, labels }
    }

    /// The field `text`, and `team` if it is to have the labels.
    pub fn csv(&self, has_labels: bool) -> Vec<u8> {
        let (mut file, width) = (csv::Writer::from_writer(Vec::new()), 1 + usize::from(has_labels));
        file.write_record(&["text", "team"][..width]).unwrap();
        self.texts
            .iter()
            .zip(&self.labels)
            .for_each(|(text, label)| file.write_record(&[text, label][..width]).unwrap());
        file.into_inner().unwrap()
    }
}
