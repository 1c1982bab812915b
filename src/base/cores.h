/* How many threads can run at once. */
#pragma once

/* The cores that the process may run on, or fewer if its cgroups' CPU quotas allow less. */
unsigned usable_cores(void);

/*
 * The lowest quota, in cores and rounded up, of the cgroups in a list such as /proc/self/cgroup and
 * of their ancestors. `mounts` is the folder that holds their files. UINT_MAX if there is none.
 */
unsigned cgroup_quota(const char *list_path, const char *mounts);
