#include "cli/child.h"

#include "base/clock.h"
#include "base/write.h"
#include "cli/errors.h"
#include "cli/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { GRACE_MS = 3000, PIPE_BYTES = 64 * KIB, LARGEST_PIPE_BYTES = MIB };
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

static int check_executable(const char *path)
{
    struct stat file;
    if (stat(path, &file) || access(path, X_OK))
        return errno;
    return S_ISDIR(file.st_mode) ? EISDIR : 0;
}

int program_find(program *self)
{
    const char *name = self->arguments[0], *search = getenv("PATH");
    if (strchr(name, '/')) {
        self->path = slice_copy(slice_of(name));
        return check_executable(name);
    }
    int error = ENOENT;
    for (slice rest = slice_of(search ? search : "/usr/bin:/bin"); rest.data;) {
        slice folder = slice_split(&rest, ':');
        buffer path = {0};
        buffer_printf(&path, "%.*s%s%s%c", SLICE_ARGS(folder), folder.length ? "/" : "", name, 0);
        int found = check_executable(path.data);
        if (!found) {
            self->path = path.data;
            return 0;
        }
        error = found == EACCES && !access(path.data, F_OK) ? found : error;
        buffer_free(&path);
    }
    return error;
}

int program_explain(const program *self, int error)
{
    const char *name = self->arguments[0], *hint = "";
    if (error == ENOEXEC)
        hint = "; a script must start with a #! line, with no byte-order mark before it";
    else if (error == ENOENT && self->path && !access(self->path, F_OK))
        hint = "; its #! line names a missing program, or ends in CRLF";
    else if (error == ENOENT && !self->path && !access(name, F_OK))
        hint = "; for the file in this folder, put ./ before its name";
    else if (error == ENOENT && strchr(name, ' '))
        hint = "; no shell is used, so give separate arguments, or sh -c '…'";
    say("cannot run %s: %s%s", name, strerror(error), hint);
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

/* copy_file_range(), which cat uses, does not lock the offset that the commands share. */
void children_share_output(void)
{
    struct stat file;
    if (!fstat(STDOUT_FILENO, &file) && S_ISREG(file.st_mode))
        fcntl(STDOUT_FILENO, F_SETFL, fcntl(STDOUT_FILENO, F_GETFL) | O_APPEND);
}

/* Runs in the new process, on the parent's memory, so it makes system calls and nothing else. */
static _Noreturn void become(const program *command, const int streams[3], volatile int *error)
{
    sigset_t none;
    setsid();
    /* If we are killed, the item will go to another consumer; two must not be at work on it. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int i = 0; i < 3; i++)
        dup2(streams[i], i);
    syscall(SYS_close_range, 3, ~0U, 0); /* libcurl's sockets are not close-on-exec */
    signal(SIGPIPE, SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execv(command->path, command->arguments);
    *error = errno;
    _exit(EXIT_CANNOT_RUN);
}

/* posix_spawn() cannot ask for the death signal, and fork() would copy libcurl's many mappings. */
static int spawn(child *self, const program *command, const int streams[3])
{
    volatile int error = 0;
    pid_t pid = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (!pid)
        become(command, streams, &error); /* NOLINT(clang-analyzer-unix.Vfork) */
    self->pid = pid;
    return pid < 0 ? errno : error;
}

/* A file, not a pipe: the command may read it when it likes, or never. */
static bool open_input(slice bytes, int *file)
{
    *file = memfd_create("value", MFD_CLOEXEC);
    return *file >= 0 && write_all(*file, bytes) && !lseek(*file, 0, SEEK_SET);
}

static bool open_pipe(child *self, int epoll, int *ours, int *theirs)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return false;
    *ours = ends[0];
    *theirs = ends[1];
    struct epoll_event readable = {.events = EPOLLIN, .data.ptr = self};
    return !fcntl(*ours, F_SETFL, O_NONBLOCK) && !epoll_ctl(epoll, EPOLL_CTL_ADD, *ours, &readable);
}

static void close_descriptor(int *descriptor)
{
    if (*descriptor > STDERR_FILENO)
        close(*descriptor);
    *descriptor = -1;
}

int child_start(child *self, const program *command, slice input)
{
    int streams[] = {-1, STDOUT_FILENO, -1};
    *self = (child){.output_pipe = -1, .error_pipe = -1};
    bool is_ready = open_input(input, &streams[0]) &&
                    open_pipe(self, command->epoll, &self->error_pipe, &streams[2]) &&
                    (!command->captures_output ||
                     open_pipe(self, command->epoll, &self->output_pipe, &streams[1]));
    int error = is_ready ? spawn(self, command, streams) : errno;
    for (int i = 0; i < 3; i++)
        close_descriptor(&streams[i]);
    if (error) {
        close_descriptor(&self->output_pipe);
        close_descriptor(&self->error_pipe);
    }
    return error;
}

static slice read_pipe(int *descriptor)
{
    static char bytes[PIPE_BYTES];
    ssize_t count = *descriptor < 0 ? -1 : read(*descriptor, bytes, sizeof bytes);
    if (!count)
        close_descriptor(descriptor);
    return (slice){bytes, count > 0 ? (size_t)count : 0};
}

static bool read_output(child *self)
{
    slice bytes = read_pipe(&self->output_pipe);
    slice kept = slice_head(bytes, MAX_OUTPUT_BYTES - self->output.length);
    buffer_add(&self->output, kept);
    self->output_was_cut |= kept.length < bytes.length;
    return bytes.length;
}

static bool read_error(child *self)
{
    slice bytes = read_pipe(&self->error_pipe);
    errors_write(bytes);
    size_t skipped = bytes.length > MAX_ERROR_BYTES ? bytes.length - MAX_ERROR_BYTES : 0;
    buffer_add(&self->error, (slice){bytes.data + skipped, bytes.length - skipped});
    if (self->error.length > MAX_ERROR_BYTES)
        buffer_drop(&self->error, self->error.length - MAX_ERROR_BYTES);
    return bytes.length;
}

void child_read(child *self)
{
    read_output(self);
    read_error(self);
}

/* A daemon that left the group may hold a pipe open, and write to it for ever. */
static void drain(child *self, bool (*read_some)(child *), int *descriptor)
{
    for (int i = 0; i < LARGEST_PIPE_BYTES / PIPE_BYTES && read_some(self); i++)
        continue;
    close_descriptor(descriptor);
}

void child_stop(child *self)
{
    if (self->kill_at_ms)
        return;
    self->kill_at_ms = clock_ms() + GRACE_MS;
    kill(-self->pid, SIGTERM);
    kill(-self->pid, SIGCONT);
}

bool child_has_ended(child *self)
{
    bool is_overdue = self->kill_at_ms && clock_ms() >= self->kill_at_ms;
    if (is_overdue)
        kill(-self->pid, SIGKILL);
    if (!self->has_exited)
        return false;
    if (!is_overdue && !kill(-self->pid, 0)) {
        child_stop(self);
        return false;
    }
    drain(self, read_output, &self->output_pipe);
    drain(self, read_error, &self->error_pipe);
    return true;
}

void child_free(child *self)
{
    buffer_free(&self->output);
    buffer_free(&self->error);
}
