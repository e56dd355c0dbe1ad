//! Names inside Node's library that we rely on. None is public, so each must be checked against a new release.

pub const PRIVATE_SYMBOLS: [&str; 21] = [
    "arrow_message_private_symbol",
    "contextify_context_private_symbol",
    "decorated_private_symbol",
    "empty_context_frame_sentinel_symbol",
    "transfer_mode_private_symbol",
    "host_defined_option_symbol",
    "js_transferable_wrapper_private_symbol",
    "entry_point_module_private_symbol",
    "entry_point_promise_private_symbol",
    "module_source_private_symbol",
    "module_export_names_private_symbol",
    "module_circular_visited_private_symbol",
    "module_export_private_symbol",
    "module_first_parent_private_symbol",
    "module_last_parent_private_symbol",
    "napi_type_tag",
    "napi_wrapper",
    "untransferable_object_private_symbol",
    "exit_info_private_symbol",
    "promise_trace_id",
    "source_map_data_private_symbol",
];

/// The function of `path` that resolves dots. Its arguments are the path, whether `..` may stay, and the separator.
pub const NORMALIZE_PATH: &str = "normalizeString";

/// What most programs load on first use. Loaded early, it is in the checkpoint and not in every run.
pub const COMMON_MODULES: &[&str] = &["internal/util/colors", "internal/fs/read/context"];

/// What every worker loads as it starts.
pub const WORKER_MODULES: [&str; 6] = [
    "internal/process/pre_execution",
    "internal/dns/utils",
    "internal/modules/cjs/loader",
    "internal/modules/esm/loader",
    "internal/modules/run_main",
    "worker_threads",
];

/// What most children load: the loaders, and the library's side of pipes and of the channel to the parent.
pub const CHILD_MODULES: [&str; 7] = [
    "internal/process/pre_execution",
    "internal/dns/utils",
    "internal/modules/cjs/loader",
    "internal/modules/esm/loader",
    "internal/modules/run_main",
    "net",
    "child_process",
];

/// Whether the text has an option that one of [`CHILD_MODULES`] reads only as it loads.
pub fn is_read_by_child_modules(text: &str) -> bool {
    ["network-family-autoselection", "import-meta-resolve"].iter().any(|option| text.contains(option))
}

/// Under `internal/per_context/`, in the order in which they run.
pub const PER_CONTEXT_SCRIPTS: [&str; 3] = ["primordials", "domexception", "messageport"];
/// Under `internal/bootstrap/`, in the order in which they run.
pub const BOOTSTRAP_SCRIPTS: [&str; 3] = ["node", "web/exposed-wildcard", "web/exposed-window-or-worker"];

/// The function that starts an interval's list of timers again.
pub const TIMER_RESTARTER: &str = "listOnTimeout";
/// The variable that holds the delay, in each function that starts a timer.
pub const TIMER_DELAY: &str = "msecs";

/// Whether this function of the library reads or writes a whole file, in several trips to the pool.
pub fn is_whole_file_call(file: &str, function: &str) -> bool {
    matches!(file, "node:fs" | "node:internal/fs/promises") && matches!(function, "readFile" | "writeFile")
}

/// Where `util.promisify` calls the function that it wraps.
pub const PROMISIFY_FILE: &str = "node:internal/util";

pub fn is_fs_file(file: &str) -> bool {
    file.starts_with("node:fs") || file.starts_with("node:internal/fs/")
}

pub fn is_loader_file(file: &str) -> bool {
    file.starts_with("node:internal/modules/") || file.starts_with("node:internal/source_map/")
}

/// Whether this function of the library hands the result of its `stat` to its caller.
pub fn is_public_stat(function: &str) -> bool {
    matches!(function.trim_end_matches("Sync"), "stat" | "lstat" | "fstat")
}

/// The lists of timers that `internal/timers` exports, the link of their rings, and the period of an interval.
pub const TIMER_LISTS: &str = "timerListMap";
pub const NEXT_TIMER: &str = "_idleNext";
pub const TIMER_PERIOD: &str = "_repeat";
