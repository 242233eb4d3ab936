//! The one table of actions, behind the keys, the footer, the help and the palette.

/// Which keys are live: single letters act while browsing, and are text while typing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    Browsing,
    Typing,
    /// Browsing, with an AI cell under the cursor. These keys come on top of the others.
    Choosing,
}

pub struct Entry {
    pub action: Action,
    pub mode: Mode,
    /// Its name in the user's configuration.
    pub name: &'static str,
    /// The default keys, with spaces between.
    pub keys: &'static str,
    /// For the footer.
    pub label: &'static str,
    pub help: &'static str,
}

macro_rules! actions {
    ($($mode:ident { $($action:ident $name:literal $keys:literal $label:literal $help:literal,)+ })+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Action { $($($action,)+)+ }

        pub const TABLE: &[Entry] = &[$($(
            Entry { action: Action::$action, mode: Mode::$mode, name: $name, keys: $keys, label: $label, help: $help },
        )+)+];
    };
}

actions! {
    Browsing {
        Approve "approve" "y" "approve" "Approve the item, accept the suggestion, or allow the card once",
        Edit "edit" "e" "edit" "Edit the item or the row, or change the cell",
        EditOutside "editor" "E" "$EDITOR" "Edit the item in $VISUAL or $EDITOR",
        Dismiss "dismiss" "x" "dismiss" "Reject the item, with an optional reason, or close the card",
        RequestChanges "request_changes" "f" "ask for changes" "Return the item to its proposer, with a comment",
        Assign "assign" "@" "assign" "Change whom the item is for, its priority or its due time",
        Mine "mine" "O" "only mine" "Show only the items that are assigned to you, or all again",
        Forget "forget" "Z" "erase" "Erase the text of the row or the item from everywhere that loupe put it",
        Refuse "refuse" "n" "none fits" "Say that no option fits the cell, or do not allow the card",
        AllowRepeats "allow_repeats" "Y" "8 hours" "Allow the card's outside action for 8 hours",
        Second "second" "a" "second" "Choose the first lettered option or answer",
        Third "third" "b" "third" "Choose the second lettered option or answer",
        Fourth "fourth" "c" "fourth" "Choose the third lettered option",
        Fifth "fifth" "d" "fifth" "Choose the fourth lettered option",
        Pin "pin" "+" "pin" "Give an option or a tag a key of its own, or take that back",
        Mark "mark" "Space" "mark" "Mark the item or the row, or take its mark off",
        MarkRange "mark_range" "v" "mark to here" "Mark everything from the last mark above, or from the top, to here",
        Later "later" "s" "later" "Leave it for later",
        Undo "undo" "u" "undo" "Undo the last decision",
        DiscardEdit "discard_edit" "D" "discard edit" "Discard your unfinished edit",
        MarkDone "mark_done" "m" "mark done" "Record that an interrupted item did take effect, or that you have seen a failure",
        MarkWrong "mark_wrong" "M" "wrong" "Say that an auto-approved item was wrong, or take that back",
        Resume "resume" "U" "resume" "End the pause of a method's auto-approval",
        History "history" "H" "history" "Switch between waiting and resolved items or cards",
        Raw "raw" "r" "raw" "Show the item's JSON",
        Trace "trace" "p" "trace" "Read the prompt, the tool calls and the answer behind the proposal",
        Triage "triage" "t" "triage" "Switch between the grid and one waiting cell at a time",
        Sort "sort" "o" "sort" "Sort by this column; in triage, choose an order, a group or a second look",
        Tables "tables" "T" "tables" "Open another table",
        AddRow "add_row" "i" "add row" "Add a row",
        DeleteRow "delete_row" "X" "delete row" "Delete the row",
        AddColumn "add_column" "A" "add column" "Add an AI column, or make one of a field",
        ChangeColumn "change_column" "C" "question" "Change the AI column's question, options or goal",
        Goal "goal" "P" "goal" "Choose what the AI column promises, from goals with their costs",
        Finish "finish" "F" "finish" "Stop early, and write the remaining suggestions with no proof",
        Report "report" "W" "report" "Save the AI column's report; on Agreement, see the team's figures or save the audit",
        Export "export" "S" "export" "Save the table as a file",
        Refill "refill" "R" "Refill" "Ask the judge again for every cell that nobody has set",
        HandBack "hand_back" "B" "hand back" "Empty the cell, and hand it back to the judge",
        Window "window" "w" "window" "Look at 24 hours, 7, 30 or 90 days",
        Filter "filter" "/" "filter" "Filter the list or the rows",
        Open "open" "Enter" "open" "Open what is under the cursor; never approves",
        Back "back" "Esc" "back" "Go back, or clear the filter",
        Down "down" "j Down" "down" "Move down",
        Up "up" "k Up" "up" "Move up",
        Left "left" "h Left" "left" "Move left",
        Right "right" "l Right" "right" "Move right",
        Top "top" "g Home" "top" "Go to the start",
        Bottom "bottom" "G End" "end" "Go to the end",
        PageDown "page_down" "^d PageDown" "page down" "Move half a page down",
        PageUp "page_up" "^u PageUp" "page up" "Move half a page up",
        ScrollDown "scroll_down" "J" "scroll down" "Scroll the detail down",
        ScrollUp "scroll_up" "K" "scroll up" "Scroll the detail up",
        Queue "queue" "1" "Queue" "Go to Queue",
        Data "data" "2" "Data" "Go to Data",
        Cards "cards" "3" "Cards" "Go to Cards",
        Agreement "agreement" "4" "Agreement" "Go to Agreement",
        Settings "settings" "5" "Settings" "Go to Settings",
        Apps "apps" "6" "Apps" "Go to Apps",
        Opinions "opinions" "7" "Opinions" "Go to the second opinions and disagreements that wait for you",
        PreviousScreen "previous_screen" "[" "previous screen" "Go to the previous screen",
        NextScreen "next_screen" "]" "next screen" "Go to the next screen",
        Commands "commands" ":" "commands" "Find a command by name",
        Help "help" "? F1" "help" "Show the keys",
        Redraw "redraw" "^l" "redraw" "Draw the whole screen again",
        Suspend "suspend" "^z" "suspend" "Suspend loupe; `fg` brings it back",
        Quit "quit" "q ^c" "quit" "Quit; approvals in their undo window take effect",
    }
    Choosing {
        Option5 "option_5" "f" "option 5" "Choose the fifth lettered option",
        Option6 "option_6" "m" "option 6" "Choose the sixth lettered option",
        Option7 "option_7" "p" "option 7" "Choose the seventh lettered option",
        Option8 "option_8" "r" "option 8" "Choose the eighth lettered option",
        Option9 "option_9" "w" "option 9" "Choose the ninth lettered option",
    }
    Typing {
        Submit "submit" "^s" "save" "Approve with these edits, or save the form",
        Leave "leave" "Esc" "back" "Go back; an item's edit is kept",
        NextField "next_field" "Tab" "next" "Go to the next field",
        PreviousField "previous_field" "BackTab" "previous field" "Go to the previous field",
        Find "find" "^f" "find" "Select some text, or go to a field, by typing a part of it; again for the next",
        Context "context" "^t" "context" "Read the item's whole context, and all your changes",
        FieldOutside "field_editor" "^o" "$EDITOR" "Edit this text, or else the whole input, in your editor",
        Revert "revert" "^r" "revert" "Put the field back as it was",
        AddEntry "add_entry" "^n" "add entry" "Add an entry to the list",
        RemoveEntry "remove_entry" "^x" "remove entry" "Remove the entry from the list, or leave the field out",
        UndoTyping "undo_typing" "^z" "undo" "Undo typing",
        RedoTyping "redo_typing" "^y" "redo" "Redo typing",
        SelectAll "select_all" "^a" "select all" "Select the whole text",
        DeleteWord "delete_word" "^w" "delete word" "Delete the word before the cursor",
        DeleteToStart "delete_to_start" "^u" "delete to start" "Delete to the start of the line",
        DeleteToEnd "delete_to_end" "^k" "delete to end" "Delete to the end of the line",
        TypingHelp "typing_help" "F1" "help" "Show the keys",
        TypingQuit "typing_quit" "^c" "quit" "Quit; an item's edit is kept",
    }
}

impl Action {
    pub const OPTIONS: [Self; 9] = [
        Self::Second,
        Self::Third,
        Self::Fourth,
        Self::Fifth,
        Self::Option5,
        Self::Option6,
        Self::Option7,
        Self::Option8,
        Self::Option9,
    ];

    pub fn entry(self) -> &'static Entry {
        &TABLE[self as usize]
    }

    /// Whether it is listed on every screen.
    pub fn is_general(self) -> bool {
        (Self::Down as usize..=Self::Quit as usize).contains(&(self as usize))
    }

    /// How many places it moves a cursor or a scroll, given half a page.
    pub fn steps(self, page: usize) -> Option<isize> {
        let page = page.max(1).cast_signed();
        Some(match self {
            Self::Down => 1,
            Self::Up => -1,
            Self::PageDown => page,
            Self::PageUp => -page,
            Self::Bottom => isize::MAX,
            Self::Top => isize::MIN,
            _ => return None,
        })
    }

    /// How many lines it scrolls the detail.
    pub fn scrolls(self) -> Option<isize> {
        match self {
            Self::ScrollDown => Some(3),
            Self::ScrollUp => Some(-3),
            _ => None,
        }
    }
}

/// An action that a screen has on offer now, with the footer's word for it.
pub type Offer = (Action, &'static str);

pub fn offers(actions: &[Action]) -> Vec<Offer> {
    actions.iter().map(|action| (*action, action.entry().label)).collect()
}
