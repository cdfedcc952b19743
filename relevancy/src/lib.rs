//! Who sees what, and how urgently.
