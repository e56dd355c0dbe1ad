// Preloaded into real Node, this makes it run on an unlucky machine. It changes no argument and no result but the time.
// DISTURB_SEED picks the luck, which begins once `main.cjs` has been opened:
// - any thread may dawdle around its system calls, or the pool be held at a few of them for long, or at just one;
// - what arrives at a network socket may be kept from the poll or a read for a while, as a late packet would be,
//   and so may the reset that a closing listener sends;
// - the loop's clock may run slow, as it would seem to on a much faster processor, unless DISTURB_TRUE_SPEED is set.
// With DISTURB_WORLD it may also start just before midnight, and read a socket a few bytes at a time.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

// Far below everyorder's bounds, so that a loaded machine's own delays still fit within them.
enum { BUDGET_US = 25000, SLOW_CLOCK = 64, DESCRIPTORS = 256 };

static atomic_int has_begun, threads;
static enum { DAWDLES, LONG_HOLDS, ONE_HOLD, MODES } mode;
static unsigned seed, varies_world, holds_packets, slowness;
static __thread unsigned short dice[3];
static __thread int thread, is_loop, slept_us;

static unsigned mix(unsigned bits) {
  bits = (bits ^ bits >> 16) * 2246822519u;
  bits = (bits ^ bits >> 13) * 2654435761u;
  return bits ^ bits >> 16;
}

__attribute__((constructor)) static void read_seed(void) {
  seed = mix(atoi(getenv("DISTURB_SEED")) + 1);
  mode = (seed >> 8) % MODES, holds_packets = seed & 1, slowness = seed & 2 && !getenv("DISTURB_TRUE_SPEED") ? SLOW_CLOCK : 1;
  is_loop = 1, varies_world = getenv("DISTURB_WORLD") && seed & 4;
}

static double roll(void) {
  if (!thread) {
    thread = ++threads;
    unsigned own = mix(seed + thread);
    dice[0] = own, dice[1] = own >> 16, dice[2] = mix(own);
  }
  return erand48(dice);
}

static void sleep_us(int us) {
  int error = errno;
  nanosleep(&(struct timespec){.tv_nsec = us * 1000L}, NULL);
  errno = error;
}

// One of the pool's first calls waits until the pool has made some number of others.
static void hold_once(void) {
  static atomic_uint calls;
  if (is_loop || calls++ != mix(seed) % 4) return;
  unsigned until = calls + mix(seed + 1) % 48;
  for (int waited_us = 0; calls < until && waited_us < BUDGET_US; waited_us += 100) sleep_us(40);
}

static void dawdle(unsigned call) {
  if (!has_begun || slept_us > BUDGET_US * slowness) return;
  if (mode == ONE_HOLD) return hold_once();
  double luck = roll(), chance = is_loop ? 0.05 : 0.3, most_us = is_loop ? 3000 : BUDGET_US;
  if (mode == DAWDLES) {
    unsigned temper = mix(seed + call * 40503u + thread * 7919u);
    chance = (const double[]){0, 0, 0.1, 0.6}[temper & 3], most_us = temper & 4 ? 5000 : 700;
  }
  if (luck >= chance) return;
  int us = roll() * most_us;
  slept_us += us + 60;
  sleep_us(us);
}

// Seven integer arguments cover every call below, `syscall` included.
#define DISTURB(name, before, after)                                              \
  long disturbed_##name(long, long, long, long, long, long, long) __asm__(#name); \
  long disturbed_##name(long a, long b, long c, long d, long e, long f, long g) { \
    static long (*next)(long, long, long, long, long, long, long);                \
    if (!next) next = dlsym(RTLD_NEXT, #name);                                    \
    dawdle(2 * __LINE__);                                                         \
    before;                                                                       \
    long result = next(a, b, c, d, e, f, g);                                      \
    after;                                                                        \
    dawdle(2 * __LINE__ + 1);                                                     \
    return result;                                                                \
  }

static long now_ns;

static void slow_down(int clock, struct timespec *time) {
  static long begun_ns;
  if (!has_begun || !is_loop || (clock != CLOCK_MONOTONIC && clock != CLOCK_MONOTONIC_COARSE)) return;
  now_ns = time->tv_sec * 1000000000 + time->tv_nsec;
  if (!begun_ns) begun_ns = now_ns;
  long shown_ns = begun_ns + (now_ns - begun_ns) / (long)slowness;
  *time = (struct timespec){shown_ns / 1000000000, shown_ns % 1000000000};
}

static int is_late(struct epoll_event event) {
  static long due_ns[DESCRIPTORS];
  int fd = event.data.fd, domain = AF_UNIX;
  if (event.events & EPOLLOUT || fd >= DESCRIPTORS) return 0;
  getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof domain});
  if (domain == AF_UNIX) return 0;
  if (!due_ns[fd] && roll() < 0.5) due_ns[fd] = now_ns + roll() * BUDGET_US * 1000;
  if (due_ns[fd] <= now_ns) due_ns[fd] = 0;
  return due_ns[fd] != 0;
}

static int without_late_packets(struct epoll_event *events, int count, int timeout) {
  if (!holds_packets || !is_loop || count <= 0) return count;
  int kept = 0;
  for (int place = 0; place < count; place++)
    if (!is_late(events[place])) events[kept++] = events[place];
  if (kept || !timeout) return kept;
  // libuv then polls again, for the rest of its time.
  sleep_us(200);
  errno = EINTR;
  return -1;
}

static int is_held(void) { return holds_packets && is_loop && has_begun && roll() < 0.5; }

// A listener resets its waiting clients when its last descriptor closes, so a copy kept over one poll makes that late.
static int kept_listener, polls_to_keep;

static void hold_reset(long call, int fd) {
  int listens = 0;
  if (call != SYS_close || polls_to_keep) return;
  getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens});
  if (listens && poll(&(struct pollfd){fd, POLLIN}, 1, 0) == 1 && is_held()) kept_listener = dup(fd), polls_to_keep = 2;
}

static long before_poll(long timeout) {
  if (is_loop && polls_to_keep && !--polls_to_keep) close(kept_listener);
  return (int)timeout > 0 && has_begun ? timeout * slowness : timeout;
}

// Whole seconds keep the wall clock in step with its own phase. The program then starts in the last second of a day.
static void move_to_midnight(struct timeval *time) {
  static long ahead;
  if (!varies_world || !has_begun) return;
  if (!ahead) ahead = 2 * 86400 - 1 - time->tv_sec % 86400;
  time->tv_sec += ahead;
}

static long shorten(int fd, long size) {
  int domain = AF_UNIX;
  if (varies_world) getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof domain});
  return domain == AF_UNIX ? size : 1 + roll() * 4;
}

// A signal may be sent just as its target has begun to exit.
static void await_exit(int pid) {
  enum { PF_EXITING = 4 };
  char path[32];
  snprintf(path, sizeof path, "/proc/%d/stat", pid);
  unsigned flags = 0;
  for (int waited_us = 0; !(flags & PF_EXITING) && waited_us < BUDGET_US; waited_us += 100) {
    FILE *status = fopen(path, "r");
    if (!status) return;
    fscanf(status, "%*d %*s %*c %*d %*d %*d %*d %*d %u", &flags);
    fclose(status);
    sleep_us(40);
  }
}

DISTURB(open64, , has_begun |= strstr((const char *)a, "main.cjs") != NULL)
DISTURB(epoll_pwait, d = before_poll(d), result = without_late_packets((void *)b, result, d))
DISTURB(clock_gettime, , slow_down(a, (void *)b))
DISTURB(gettimeofday, , move_to_midnight((void *)a))
DISTURB(syscall, hold_reset(a, b), )
DISTURB(close, , )
DISTURB(read, c = shorten(a, c), )
DISTURB(write, , )
DISTURB(unlink, , )
DISTURB(rename, , )
DISTURB(mkdir, , )
DISTURB(rmdir, , )
DISTURB(access, , )
DISTURB(ftruncate64, , )
DISTURB(fchmod, , )
DISTURB(connect, , )
DISTURB(accept4, , )
DISTURB(shutdown, , )
DISTURB(recvmsg, if (is_held()) return (errno = EAGAIN, -1), )
DISTURB(kill, if (roll() < 0.3) await_exit(a), )
DISTURB(waitpid, , )

// With DISTURB_CHILD, a program other than Node dawdles from its start, with luck of its own. It may also be large,
// which makes its exit slow: Linux frees a process's memory before it closes its descriptors.
__attribute__((constructor)) static void begin_child(void) {
  if (!getenv("DISTURB_CHILD")) return;
  seed = mix(seed + getpid()), mode = DAWDLES, has_begun = 1;
  if (roll() < 0.3) mmap(NULL, 16 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
}
