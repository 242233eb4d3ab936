//! Made-up replies to made-up customers. People edit some kinds often, and others seldom.

use loupe::Json;
use loupe::queue::NewProposal;

/// What customers write, what is drafted for them, and how often people edit that.
#[rustfmt::skip]
const KINDS: [([&str; 3], [&str; 2], f64); 8] = [
    (["Where is my {}?", "My {} has not turned up yet.", "Any news on the delivery of the {}?"],
     ["Your {} is on its way, and should arrive within {n} days.", "The courier has your {}, and expects to deliver it in {n} days."], 0.01),
    (["How do I send the {} back?", "I would like to return my {}.", "The {} is not what I wanted."],
     ["You can return the {} within {n} days. A label is attached.", "Here is a return label for the {}. It is valid for {n} days."], 0.02),
    (["Can I have an invoice for the {}?", "I need a receipt for my {}.", "Please send the bill for the {} again."],
     ["The invoice for your {} is attached.", "We have sent the receipt for the {} to your address."], 0.0),
    (["Is the {} in stock?", "When will you have the {} again?", "Can I order a second {}?"],
     ["The {} will be back in {n} days.", "We expect more of the {} in {n} days, and can hold one for you."], 0.03),
    (["I moved. Can the {} go to my new address?", "Please deliver the {} to my office.", "The address for the {} is wrong."],
     ["We have changed the address for your {}.", "Your {} will go to the new address, {n} days later than planned."], 0.04),
    (["The {} hurt my child.", "My {} started to smoke.", "I cut myself on the {}."],
     ["Sorry about the {}. We can replace it within {n} days.", "We are sorry to hear that. A new {} is on its way."], 0.9),
    (["I will take you to court over this {}.", "My lawyer will write to you about the {}.", "I am reporting you for the {}."],
     ["Sorry about the {}. Here is a voucher for {n} percent.", "We understand. Would a new {} help?"], 0.8),
    (["You charged me twice for the {}.", "The price of the {} was higher than shown.", "I never got my money back for the {}."],
     ["We will refund the {} within {n} days.", "The difference for the {} will reach you in {n} days."], 0.35),
];
const THINGS: [&str; 10] =
    ["lamp", "kettle", "tent", "jacket", "grinder", "backpack", "blender", "heater", "scooter", "camera"];
const OPENINGS: [&str; 5] = ["", "Hello. ", "Hi, this is my second message. ", "Good morning. ", "Quick question. "];

/// A draft, and the edit that a person would make to it.
pub fn draft(ticket: usize, random: &mut fastrand::Rng) -> (NewProposal, Option<Json>) {
    // The first five kinds are three times as common as the others.
    let kind = if random.usize(..6) > 0 { random.usize(..5) } else { random.usize(5..8) };
    let ((questions, replies, edit_rate), thing) = (KINDS[kind], THINGS[random.usize(..THINGS.len())]);
    let question =
        [OPENINGS[random.usize(..OPENINGS.len())], &questions[random.usize(..3)].replace("{}", thing)].concat();
    let reply = replies[random.usize(..2)].replace("{}", thing).replace("{n}", &random.u8(2..30).to_string());
    let input = |body: String| Json::object([("ticket", ticket.into()), ("body", body.into())]);
    let edit =
        (random.f64() < edit_rate).then(|| input(format!("{reply} A colleague will call you about case {ticket}.")));
    (NewProposal { input: input(reply), context: Some(question.into()), ..Default::default() }, edit)
}
