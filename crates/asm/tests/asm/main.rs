mod common;
mod encodings;
mod files;
mod like_go;
