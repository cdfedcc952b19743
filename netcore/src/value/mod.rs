//! How values are quantized and written.
