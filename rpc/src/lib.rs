//! Routes, queues and orders remote calls.
