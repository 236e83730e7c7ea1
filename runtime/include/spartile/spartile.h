/* Spartile's C API. docs/embedding.md is its manual.
 *
 * - A function that can fail returns a status, and `spartile_last_error` then says why. Its result
 *   is the last argument, which a failure sets to null or leaves alone.
 * - Objects keep alive what they need of each other, so they may be destroyed in any order.
 *   Destroying null does nothing. Strings and arrays that are passed in are not kept.
 * - A struct that starts with `struct_size` may gain fields at its end. Zero it, set that field to
 *   its `sizeof`, and fill in what you need: zero is always the default. A null pointer to options
 *   means all the defaults. Enumerations may gain values, and no other struct will change.
 * - The pointers in a struct that a function fills in live as long as the object that was asked.
 *   A string there is never null, and "" stands for none. */
#ifndef SPARTILE_SPARTILE_H
#define SPARTILE_SPARTILE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum spartile_status {
  SPARTILE_OK = 0,
  SPARTILE_ERROR_SPEC = 1,           /* A mistake in a spec, with its line and column. */
  SPARTILE_ERROR_INPUT = 2,          /* A bad argument, binding, pattern, tensor or file. */
  SPARTILE_ERROR_DEVICE = 3,         /* The driver or NVRTC is missing, or failed. */
  SPARTILE_ERROR_MISSING_KERNEL = 4, /* No bundle has a kernel, and it cannot be compiled. */
  SPARTILE_ERROR_HOST_MEMORY = 5,
  SPARTILE_ERROR_INTERNAL = 6
} spartile_status;

/* The message of this thread's latest failure, valid until its next. */
const char* spartile_last_error(void);
const char* spartile_version(void);

typedef int32_t spartile_type;
enum {
  SPARTILE_F16 = 1,
  SPARTILE_BF16 = 2,
  SPARTILE_F32 = 3,
  SPARTILE_F64 = 4,
  SPARTILE_I32 = 5,
  SPARTILE_C64 = 6,
  SPARTILE_C128 = 7,
  SPARTILE_I64 = 8,
  SPARTILE_BOOL = 9 /* One byte, which is 0 or 1. */
};

typedef int32_t spartile_device;
enum {
  SPARTILE_DEVICE_CUDA = 0,
  SPARTILE_DEVICE_SIM = 1,
  SPARTILE_DEVICE_CPU = 2,
  SPARTILE_DEVICE_AUTO = 3,
  SPARTILE_DEVICE_REFERENCE = 4
};

/* A `CUstream` or a `cudaStream_t`. Null is the default stream. */
typedef struct CUstream_st* spartile_stream;

typedef struct spartile_op spartile_op;
typedef struct spartile_bundle spartile_bundle;
typedef struct spartile_runtime spartile_runtime;
typedef struct spartile_buffer spartile_buffer;
typedef struct spartile_pattern spartile_pattern;
typedef struct spartile_voxels spartile_voxels;
typedef struct spartile_bindings spartile_bindings;
typedef struct spartile_plan spartile_plan;
typedef struct spartile_saved_plan spartile_saved_plan;
typedef struct spartile_file spartile_file;
typedef struct spartile_tuning spartile_tuning;
typedef struct spartile_bench spartile_bench;

/* Reports on long work, one call at a time, on any thread. `total` may grow. */
typedef void (*spartile_progress_callback)(size_t done, size_t total, void* user);

/* ---- Logging ---- */

typedef int32_t spartile_log_level;
enum { SPARTILE_LOG_DEBUG = 0, SPARTILE_LOG_INFO = 1, SPARTILE_LOG_WARNING = 2 };
typedef void (*spartile_log_callback)(spartile_log_level level, const char* message, void* user);

/* Sends the process's messages from `least` up to `callback`, one at a time, on any thread. It must
 * not call Spartile. Null goes back to standard error and SPARTILE_LOG. */
spartile_status spartile_set_log_callback(spartile_log_callback callback, spartile_log_level least,
                                          void* user);

/* ---- The cpu device ---- */

/* Sets the most threads that a run uses, for the whole process. 0 is the default: OMP_NUM_THREADS,
 * or else the cores that the caller may run on. */
spartile_status spartile_set_cpu_threads(int32_t count);

/* ---- Ops. `op_name` may be null for a spec with one op. ---- */

spartile_status spartile_op_load(const char* path, const char* op_name, spartile_op** op);
spartile_status spartile_op_parse(const char* text, const char* op_name, spartile_op** op);
spartile_status spartile_op_builtin(const char* spec_name, const char* op_name, spartile_op** op);
spartile_status spartile_op_from_bundle(const spartile_bundle* bundle, const char* op_name,
                                        spartile_op** op);
/* The op that takes the gradients of this one's outputs to those of the named inputs, or with none
 * named, of all that are differentiable. See docs/gradients.md. */
spartile_status spartile_op_gradient(const spartile_op* op, const char* const* inputs, size_t count,
                                     spartile_op** gradient);
/* The text of its spec, which lives as long as the op. */
const char* spartile_op_source(const spartile_op* op);
void spartile_op_destroy(spartile_op* op);

typedef int32_t spartile_role;
enum { SPARTILE_ROLE_INPUT = 0, SPARTILE_ROLE_OUTPUT = 1, SPARTILE_ROLE_INOUT = 2 };

typedef int32_t spartile_form;
enum {
  SPARTILE_FORM_DENSE = 0,
  SPARTILE_FORM_SCALAR = 1,
  SPARTILE_FORM_SPARSE = 2,
  SPARTILE_FORM_ENTRIES = 3, /* Values on another parameter's pattern. */
  SPARTILE_FORM_VOXELS = 4
};

typedef struct spartile_parameter {
  size_t struct_size;
  const char* name;
  const char* gradient_of; /* In a gradient, the forward parameter whose gradient this is. */
  spartile_role role;
  spartile_form form;
  int64_t has_values; /* Whether a run takes a tensor for it. */
} spartile_parameter;

size_t spartile_op_parameter_count(const spartile_op* op);
spartile_status spartile_op_get_parameter(const spartile_op* op, size_t index,
                                          spartile_parameter* parameter);

typedef struct spartile_layout {
  spartile_type type;
  int32_t rank;
  int64_t shape[8];
} spartile_layout;

/* What a run must pass for a parameter. An extent that varies counts at its most. */
spartile_status spartile_op_get_layout(const spartile_op* op, const spartile_bindings* bindings,
                                       const char* name, spartile_layout* layout);
/* The pattern of a sparse input, such as one that is a `product`. Bind it, so that it is derived
 * once. */
spartile_status spartile_op_get_pattern(const spartile_op* op, const spartile_bindings* bindings,
                                        const char* name, spartile_pattern** pattern);

/* ---- Bundles: see docs/bundles.md ---- */

typedef struct spartile_recipe {
  const spartile_op* op;
  const spartile_bindings* bindings; /* Null, or types, compiled-in extents and schedule keys. */
  const char* const* column_major;   /* The matrices that plans will see in column-major order. */
  size_t column_major_count;
} spartile_recipe;

typedef struct spartile_precompile_options {
  size_t struct_size;
  const spartile_recipe* recipes;
  size_t recipe_count;
  const char* manifest;         /* A file of more recipes. */
  const int32_t* architectures; /* Such as 90 for sm_90. At least one. */
  size_t architecture_count;
  const char* cache_directory; /* As for a runtime. */
  int32_t threads;             /* 0 is one for each core. */
  int32_t ignore_cached_profiles;
  spartile_progress_callback progress;
  void* user;
} spartile_precompile_options;

/* Compiles what the recipes need for any pattern. It takes NVRTC, but no GPU and no driver. */
spartile_status spartile_precompile(const spartile_precompile_options* options,
                                    spartile_bundle** bundle);
spartile_status spartile_bundle_load(const char* path, spartile_bundle** bundle);
spartile_status spartile_bundle_from_bytes(const void* bytes, size_t size,
                                           spartile_bundle** bundle);
spartile_status spartile_bundle_write(const spartile_bundle* bundle, const char* path);
/* The bytes live as long as the bundle. */
spartile_status spartile_bundle_bytes(const spartile_bundle* bundle, const void** bytes,
                                      size_t* size);
void spartile_bundle_destroy(spartile_bundle* bundle);

/* ---- The cache of compiled kernels: see docs/cache.md ---- */

typedef struct spartile_cache_options {
  size_t struct_size;
  const char* directory; /* Null follows the environment, as do limits of 0. */
  uint64_t max_bytes;
  uint64_t max_files;
} spartile_cache_options;

typedef int32_t spartile_cache_state;
enum {
  SPARTILE_CACHE_SOUND = 0,
  SPARTILE_CACHE_DAMAGED = 1,
  SPARTILE_CACHE_OTHER_VERSION = 2,
  SPARTILE_CACHE_PARTIAL = 3 /* Being written, or left by a writer that died. */
};

typedef struct spartile_cache_entry {
  size_t struct_size;
  const char* path;
  uint64_t bytes;
  int64_t last_used; /* In seconds since 1970. */
  spartile_cache_state state;
  int32_t architecture; /* This and the kernel's name are known for a sound entry. */
  const char* kernel;
} spartile_cache_entry;

/* The entry lives until the callback returns. */
typedef void (*spartile_cache_callback)(const spartile_cache_entry* entry, void* user);

/* Checks every entry, and gives each to `callback`, the most recently used first. */
spartile_status spartile_cache_list(const spartile_cache_options* options,
                                    spartile_cache_callback callback, void* user);
/* These give what they deleted to `callback`, which may be null. Pruning deletes damaged and
 * abandoned entries, and then the least recently used beyond the limits. */
spartile_status spartile_cache_prune(const spartile_cache_options* options,
                                     spartile_cache_callback callback, void* user);
spartile_status spartile_cache_clear(const spartile_cache_options* options,
                                     spartile_cache_callback callback, void* user);

/* ---- Runtimes, which any thread may use ---- */

typedef struct spartile_runtime_options {
  size_t struct_size;
  spartile_device device;
  int32_t architecture;     /* Such as 90 for sm_90, or 0 for any. */
  struct CUctx_st* context; /* Null is the current one, or failing that a primary context. */
  int32_t has_ordinal;      /* Whether to take the primary context of the device `ordinal`. */
  int32_t ordinal;
  const char* cache_directory; /* Null follows the environment, and "" is memory only. */
  uint64_t cache_max_bytes;
  uint64_t cache_max_files;
  spartile_bundle* const* bundles;
  size_t bundle_count;
  const char* record; /* A manifest, to which each plan adds its recipe. */
  int32_t never_compile;
  int32_t reserved;
} spartile_runtime_options;

typedef struct spartile_runtime_info {
  size_t struct_size;
  const char* name;       /* It lives as long as the runtime's handle. */
  spartile_device device; /* Never SPARTILE_DEVICE_AUTO. */
  int32_t architecture;
  int32_t multiprocessors;
  int32_t compilations; /* Kernels that NVRTC has compiled for this runtime. */
} spartile_runtime_info;

spartile_status spartile_runtime_create(const spartile_runtime_options* options,
                                        spartile_runtime** runtime);
spartile_status spartile_runtime_get_info(const spartile_runtime* runtime,
                                          spartile_runtime_info* info);
/* Waits for all work on the device. It fails with a fault that the caller has not been told of. */
spartile_status spartile_runtime_synchronize(const spartile_runtime* runtime);
void spartile_runtime_destroy(spartile_runtime* runtime);

/* ---- Device memory, for hosts that have none of their own ---- */

spartile_status spartile_buffer_create(const spartile_runtime* runtime, size_t bytes,
                                       spartile_buffer** buffer);
void* spartile_buffer_data(const spartile_buffer* buffer);
/* These copy the whole buffer, after the work on the default stream, and wait for the copy. */
spartile_status spartile_buffer_upload(spartile_buffer* buffer, const void* host);
spartile_status spartile_buffer_download(const spartile_buffer* buffer, void* host);
void spartile_buffer_destroy(spartile_buffer* buffer);

/* ---- Patterns, which are checked and copied ---- */

typedef struct spartile_csr {
  size_t struct_size;
  int64_t rows;
  int64_t columns;
  int64_t entries;
  const void* offsets;        /* rows + 1 of them */
  const void* column_indices; /* In a row they may be unsorted, and may repeat. */
  int32_t index_bytes;        /* 4 or 8, for both arrays. */
  int32_t reserved;
} spartile_csr;

spartile_status spartile_pattern_from_host(const spartile_csr* csr, spartile_pattern** pattern);
/* Reads the arrays after the work on `stream`, and waits for that. */
spartile_status spartile_pattern_from_device(const spartile_runtime* runtime,
                                             const spartile_csr* csr, spartile_stream stream,
                                             spartile_pattern** pattern);
/* Its arrays are in host memory, have 4-byte indices, and last as long as the pattern. */
spartile_status spartile_pattern_get_csr(const spartile_pattern* pattern, spartile_csr* csr);
void spartile_pattern_destroy(spartile_pattern* pattern);

/* ---- Tensors ---- */

typedef struct spartile_tensor {
  void* data; /* On the device. A scalar input is there too with the shape {1}, and on the host with
                 rank 0. */
  spartile_type type;
  int32_t rank;
  const int64_t* shape;   /* Values on a pattern have one axis of entries in place of its two. */
  const int64_t* strides; /* In elements. Null is packed and row-major. */
} spartile_tensor;

typedef struct spartile_argument {
  const char* name;
  spartile_tensor tensor;
} spartile_argument;

/* ---- Matrices, graphs, points and arrays from files: see docs/files.md ---- */

typedef struct spartile_read_options {
  size_t struct_size;
  const char* const* columns; /* An edge list's: "source", "target", "weight" or "-". */
  size_t column_count;
  int32_t undirected;    /* Adds the reverse of each edge that is not given both ways. */
  int32_t point_columns; /* The floats for each point in a .bin scan. */
  spartile_type type;    /* Rounds the values to this. Without it, a matrix's are f64 or c128. */
  int32_t reserved;
} spartile_read_options;

typedef struct spartile_file_contents {
  size_t struct_size;
  const spartile_csr* csr; /* Null for an array or points. */
  spartile_tensor values;  /* Packed, in host memory. A matrix has one for each entry. */
} spartile_file_contents;

spartile_status spartile_file_read(const char* path, const spartile_read_options* options,
                                   spartile_file** file);
spartile_status spartile_file_get_contents(const spartile_file* file,
                                           spartile_file_contents* contents);
void spartile_file_destroy(spartile_file* file);

/* ---- Voxels: see docs/convolution.md ---- */

typedef struct spartile_window {
  int32_t size[3];
  int32_t stride[3];
  int32_t padding[3];
  int32_t dilation[3]; /* A size, stride or dilation of 0 is 1. */
} spartile_window;

/* `bounds` is null, or the grid's three extents. */
spartile_status spartile_voxels_create(const spartile_runtime* runtime, int64_t capacity,
                                       const int32_t* bounds, spartile_voxels** voxels);
/* A capacity of 0 is the most that there could be. */
spartile_status spartile_voxels_strided(const spartile_voxels* source,
                                        const spartile_window* window, int64_t capacity,
                                        spartile_voxels** voxels);
/* The same for a transposed convolution. */
spartile_status spartile_voxels_transposed(const spartile_voxels* source,
                                           const spartile_window* window, int64_t capacity,
                                           spartile_voxels** voxels);
/* For frames of up to so many points, which spartile_voxels_voxelize takes. */
spartile_status spartile_voxels_of_points(const spartile_runtime* runtime, int64_t points,
                                          int64_t capacity, const int32_t* bounds,
                                          spartile_voxels** voxels);
/* `size` has three numbers, as has `origin` unless it is null. `batches` and `count` are null or on
 * the device. */
spartile_status spartile_voxels_voxelize(spartile_voxels* voxels, const spartile_tensor* points,
                                         const double* size, const double* origin,
                                         const int32_t* batches, const int32_t* count,
                                         spartile_stream stream);
/* Gives an array on the device: each point's row among the voxels, or -1. */
spartile_status spartile_voxels_voxel_of_point(const spartile_voxels* voxels, const int32_t** rows);
/* Takes a frame of i32[V, 3] or i32[V, 4], and only enqueues. `count` is null or on the device. */
spartile_status spartile_voxels_update(spartile_voxels* voxels, const spartile_tensor* coordinates,
                                       const int32_t* count, spartile_stream stream);
int64_t spartile_voxels_capacity(const spartile_voxels* voxels);
/* On the device: the batch and three coordinates for each voxel. */
const int32_t* spartile_voxels_coordinates(const spartile_voxels* voxels);
/* Waits for the work on `stream`, and fails if the frame was bad. `count` may be null. */
spartile_status spartile_voxels_status(const spartile_voxels* voxels, spartile_stream stream,
                                       int64_t* count);
void spartile_voxels_destroy(spartile_voxels* voxels);

/* ---- Bindings: what an op's names stand for in a plan. Setting one again replaces it. ---- */

spartile_status spartile_bindings_create(spartile_bindings** bindings);
spartile_status spartile_bindings_set_extent(spartile_bindings* bindings, const char* name,
                                             int64_t value);
/* Each run then takes the extent from its tensors. */
spartile_status spartile_bindings_set_extent_up_to(spartile_bindings* bindings, const char* name,
                                                   int64_t most);
spartile_status spartile_bindings_set_type(spartile_bindings* bindings, const char* name,
                                           spartile_type type);
spartile_status spartile_bindings_set_pattern(spartile_bindings* bindings, const char* name,
                                              const spartile_pattern* pattern);
/* In place of a pattern: the most that `spartile_plan_bind_pattern` will bring. */
spartile_status spartile_bindings_set_single_use(spartile_bindings* bindings, const char* name,
                                                 int64_t rows, int64_t columns, int64_t entries);
spartile_status spartile_bindings_set_voxels(spartile_bindings* bindings, const char* name,
                                             const spartile_voxels* voxels);
/* Binds a dense tensor's extents and type, and says which layout to expect. No data is read. */
spartile_status spartile_bindings_set_tensor(spartile_bindings* bindings, const char* name,
                                             const spartile_tensor* tensor);
/* Overrides a key of the op's schedule. */
spartile_status spartile_bindings_set_schedule(spartile_bindings* bindings, const char* key,
                                               const char* value);
void spartile_bindings_destroy(spartile_bindings* bindings);

/* ---- Plans, which one thread uses at a time ---- */

typedef struct spartile_plan_options {
  size_t struct_size;
  const spartile_saved_plan* saved;
  int32_t packed_tensors;   /* Promises packed row-major tensors at 16-byte boundaries. */
  int32_t caller_workspace; /* Promises a call of `spartile_plan_set_workspace`. */
  int64_t asks_status;      /* Promises `spartile_plan_status` after each run. */
  int64_t ignore_profiles;  /* Leaves the choice to the model, whatever has been tuned. */
  /* Inputs that `spartile_plan_bind` will fix once, so that packing them costs a run nothing. */
  const char* const* bound_inputs;
  size_t bound_input_count;
} spartile_plan_options;

/* Inspects, compiles, allocates and waits. */
spartile_status spartile_plan_create(const spartile_runtime* runtime, const spartile_op* op,
                                     const spartile_bindings* bindings,
                                     const spartile_plan_options* options, spartile_plan** plan);
/* Fixes arguments for all later runs. Bind one again after changing its values. */
spartile_status spartile_plan_bind(spartile_plan* plan, const spartile_argument* arguments,
                                   size_t count, spartile_stream stream);
/* Gives a single-use input its arrays on the device, which each later run reads anew. */
spartile_status spartile_plan_bind_pattern(spartile_plan* plan, const char* name,
                                           const spartile_csr* csr, spartile_stream stream);
/* Takes every argument that is not bound, checks them, and only enqueues. If the device has
   reported a fault in an earlier run on this runtime, it fails with that instead. */
spartile_status spartile_plan_run(spartile_plan* plan, const spartile_argument* arguments,
                                  size_t count, spartile_stream stream);
/* Waits for the work on `stream`, and fails if a frame of its voxels was bad, or since the last
 * call a single-use pattern was, or a `relax` did not converge. */
spartile_status spartile_plan_status(const spartile_plan* plan, spartile_stream stream);
/* Waits likewise, and gives what the last run counted, such as the "rounds" of a `relax`. */
spartile_status spartile_plan_tally(const spartile_plan* plan, const char* name,
                                    spartile_stream stream, uint64_t* count);
size_t spartile_plan_held_bytes(const spartile_plan* plan);
size_t spartile_plan_workspace_bytes(const spartile_plan* plan);
/* For later runs. `data` is on the device, at a multiple of 256 bytes, and may hold anything. */
spartile_status spartile_plan_set_workspace(spartile_plan* plan, void* data, size_t bytes);
/* The main step's schedule, such as "path=rows reorder=none". It lives as long as the plan. */
const char* spartile_plan_schedule(const spartile_plan* plan);
/* Only after its runs have finished. */
void spartile_plan_destroy(spartile_plan* plan);

/* ---- Saved plans ---- */

spartile_status spartile_plan_save(const spartile_plan* plan, spartile_saved_plan** saved);
spartile_status spartile_saved_plan_load(const char* path, spartile_saved_plan** saved);
spartile_status spartile_saved_plan_from_bytes(const void* bytes, size_t size,
                                               spartile_saved_plan** saved);
spartile_status spartile_saved_plan_write(const spartile_saved_plan* saved, const char* path);
/* The bytes live as long as `saved`. */
spartile_status spartile_saved_plan_bytes(const spartile_saved_plan* saved, const void** bytes,
                                          size_t* size);
void spartile_saved_plan_destroy(spartile_saved_plan* saved);

/* ---- The inputs to tune or time an op on ---- */

typedef struct spartile_pattern_argument {
  const char* name;
  const spartile_csr* csr; /* As for `spartile_plan_bind_pattern`. */
} spartile_pattern_argument;

/* Any of a run's arguments, which are only read. Other tensors get random values. */
typedef struct spartile_inputs {
  size_t struct_size;
  const spartile_argument* arguments;
  size_t argument_count;
  const spartile_pattern_argument* patterns; /* For the single-use inputs. */
  size_t pattern_count;
} spartile_inputs;

/* ---- Tuning: see docs/tuning.md ---- */

typedef struct spartile_tune_options {
  size_t struct_size;
  double seconds; /* No candidate starts later. 0 is 20. */
  int32_t exhaustive;
  int32_t bind_inputs; /* Leaves out of the cost what `spartile_plan_bind` would do once. */
  int32_t no_store;    /* Keeps no profile for later plans. */
  int32_t threads;     /* That plan and compile. 0 is one for each core. */
  spartile_progress_callback progress;
  void* user;
} spartile_tune_options;

typedef struct spartile_tuning_info {
  size_t struct_size;
  int64_t is_measured; /* Whether costs are microseconds, and not the simulator's cycles. */
  double cost;         /* The winner's. */
  double default_cost;
  double seconds;
  const char* block;   /* The winner, as text for a spec. */
  const char* profile; /* The file that it was stored in. */
  const char* warning; /* Why it could not be stored. */
  size_t trial_count;
} spartile_tuning_info;

typedef int32_t spartile_outcome;
enum { SPARTILE_TRIAL_RANKED = 0, SPARTILE_TRIAL_DROPPED = 1, SPARTILE_TRIAL_UNTRIED = 2 };

typedef struct spartile_trial {
  size_t struct_size;
  const char* schedule; /* The keys that it adds, such as "path=rows". The first adds none. */
  const char* reason;   /* Why it was dropped. */
  double cost;          /* If it was ranked. */
  spartile_outcome outcome;
  int32_t reserved;
} spartile_trial;

/* Tries schedules, but leaves the keys that the bindings and the spec set. `inputs` may be null. */
spartile_status spartile_tune(const spartile_runtime* runtime, const spartile_op* op,
                              const spartile_bindings* bindings, const spartile_inputs* inputs,
                              const spartile_tune_options* options, spartile_tuning** tuning);
spartile_status spartile_tuning_get_info(const spartile_tuning* tuning, spartile_tuning_info* info);
spartile_status spartile_tuning_get_trial(const spartile_tuning* tuning, size_t index,
                                          spartile_trial* trial);
/* Sets the winner's schedule keys in the bindings. */
spartile_status spartile_tuning_apply(const spartile_tuning* tuning, spartile_bindings* bindings);
void spartile_tuning_destroy(spartile_tuning* tuning);

/* ---- Timing: see docs/timing.md ---- */

typedef struct spartile_bench_options {
  size_t struct_size;
  double seconds;      /* Of sampling. 0 is a quarter. */
  int32_t bind_inputs; /* Binds the plan's inputs first, so that packing them is not timed. */
  int32_t no_peer;     /* Does not time cuSPARSE or cuFFT. */
} spartile_bench_options;

typedef struct spartile_timing {
  double least_us;
  double median_us;
} spartile_timing;

typedef struct spartile_counter {
  const char* name;
  uint64_t value;
} spartile_counter;

typedef struct spartile_measurement {
  size_t struct_size;
  int64_t is_measured; /* 0 on the simulator, which has counters in place of times. */
  spartile_timing time;
  int64_t least_bytes;   /* With each input read once, and each output written once. */
  double share_of_floor; /* The time that a copy takes for those bytes, over the median. */
  const char* peer;      /* The library that was timed on the same op, with its version. */
  const char* peer_algorithm;
  spartile_timing peer_time;
  const char* peer_difference; /* How the results differ by more than rounding. */
  const char* why_no_peer;
  const spartile_counter* counters;
  size_t counter_count;
} spartile_measurement;

/* Makes the tensors on which any plan of this op and these bindings can be timed. `inputs` may be
 * null, and the device memory that it names must outlive the bench. */
spartile_status spartile_bench_create(const spartile_runtime* runtime, const spartile_op* op,
                                      const spartile_bindings* bindings,
                                      const spartile_inputs* inputs, spartile_bench** bench);
/* The measurement's pointers live only until the bench's next one. */
spartile_status spartile_bench_measure(spartile_bench* bench, spartile_plan* plan,
                                       const spartile_bench_options* options,
                                       spartile_measurement* measurement);
/* What the last measured plan left in an output, packed. */
spartile_status spartile_bench_output(const spartile_bench* bench, const char* name,
                                      spartile_buffer** buffer);
void spartile_bench_destroy(spartile_bench* bench);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
