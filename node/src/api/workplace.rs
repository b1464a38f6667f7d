//! Tasks, notes and questions.
