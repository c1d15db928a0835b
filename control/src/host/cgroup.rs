//! The job and the container that a process is in, from where its manager has put it. Its
//! environment would say the same more simply, but that is the process's own to write.

/// How runtimes begin the name of a container's cgroup, and what each is called here.
const RUNTIMES: [(&str, &str); 4] = [
    ("docker-", "docker"),
    ("libpod-", "podman"),
    ("cri-containerd-", "containerd"),
    ("crio-", "cri-o"),
];
const ID_DIGITS: usize = 64;
/// As `docker ps` shows an id.
const SHORT_ID_DIGITS: usize = 12;

/// The path in each hierarchy of `/proc/PID/cgroup`: one under cgroup v2, several under v1.
fn paths(cgroups: &str) -> impl Iterator<Item = Vec<&str>> {
    let paths = cgroups.lines().filter_map(|line| line.splitn(3, ':').nth(2));
    paths.map(|path| path.split('/').collect())
}

/// The id of the Slurm job. The outermost counts, as a job may name what it makes inside itself.
pub fn job(cgroups: &str) -> Option<String> {
    paths(cgroups).find_map(|path| {
        // Below `user@UID.service` the user names the cgroups, and could claim any job.
        let delegated = path.iter().position(|name| name.starts_with("user@"));
        let path = &path[..delegated.unwrap_or(path.len())];
        let job = path.iter().enumerate().find_map(|(depth, name)| {
            match path[..depth] {
                [.., slurm, user] if slurm.starts_with("slurm") && user.starts_with("uid_") => {
                    name.strip_prefix("job_")
                }
                // `system` holds Slurm's own processes. Any other name is a job's unique id.
                [.., scope] if scope.ends_with("slurmstepd.scope") && *name != "system" => {
                    Some(name.strip_prefix("job_").unwrap_or(name))
                }
                _ => None,
            }
        });
        job.map(str::to_owned)
    })
}

/// The runtime and the short id, as `docker:3f4e9a1c07b2`.
pub fn container(cgroups: &str) -> Option<String> {
    paths(cgroups).find_map(|path| {
        path.windows(2).find_map(|pair| {
            let name = pair[1].trim_end_matches(".scope");
            let prefixed = RUNTIMES
                .iter()
                .find_map(|(prefix, runtime)| Some((*runtime, name.strip_prefix(prefix)?)));
            // Without systemd's driver, the name is the id alone.
            let (runtime, id) = prefixed.unwrap_or(match pair[0] {
                "docker" => ("docker", name),
                _ => ("containerd", name),
            });
            let is_id = id.len() == ID_DIGITS && id.bytes().all(|byte| byte.is_ascii_hexdigit());
            is_id.then(|| format!("{runtime}:{}", &id[..SHORT_ID_DIGITS]))
        })
    })
}

/// Enroot makes no cgroup. Its container is the folder that `/proc/PID/mountinfo` shows as `/`.
pub fn enroot_container(mounts: &str) -> Option<String> {
    let folder = mounts.lines().find_map(|line| {
        let mut fields = line.split(' ').skip(3);
        let folder = fields.next()?;
        (fields.next()? == "/").then_some(folder)
    })?;
    let (parent, name) = folder.rsplit_once('/')?;
    (parent.contains("enroot") || name.starts_with("pyxis_")).then(|| format!("enroot:{name}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_is_named_only_by_slurms_own_cgroups() {
        for (cgroups, expected) in [
            ("0::/system.slice/slurmstepd.scope/job_71/step_0/user/task_0", Some("71")),
            ("0::/system.slice/n1_slurmstepd.scope/job_71/step_batch", Some("71")),
            ("0::/system.slice/slurmstepd.scope/sEKNKTV3WPV500/step_0", Some("sEKNKTV3WPV500")),
            ("5:pids:/system.slice\n4:cpu,cpuacct:/slurm/uid_1000/job_8/step_1", Some("8")),
            ("3:freezer:/slurm_n1/uid_0/job_8/slurm/uid_0/job_9", Some("8")),
            ("0::/system.slice/slurmstepd.scope/system", None),
            ("0::/user.slice/user-7.slice/user@7.service/slurmstepd.scope/job_71", None),
            ("0::/ci/job_71", None),
            ("0::/", None),
            ("", None),
        ] {
            assert_eq!(job(cgroups).as_deref(), expected, "{cgroups}");
        }
    }

    #[test]
    fn each_runtimes_container_is_named() {
        let id = "0123456789abcdef".repeat(4);
        for (cgroups, runtime) in [
            ("0::/system.slice/docker-ID.scope", Some("docker")),
            ("9:memory:/docker/ID", Some("docker")),
            ("0::/machine.slice/libpod-ID.scope/container", Some("podman")),
            ("4:pids:/libpod_parent/libpod-ID", Some("podman")),
            ("0::/kubepods.slice/kubepods-pod1.slice/cri-containerd-ID.scope", Some("containerd")),
            ("2:cpuset:/kubepods/burstable/pod1/ID", Some("containerd")),
            ("0::/kubepods.slice/kubepods-pod1.slice/crio-ID.scope", Some("cri-o")),
            ("0::/machine.slice/libpod-conmon-ID.scope", None),
            ("0::/system.slice/docker.service", None),
        ] {
            let expected = runtime.map(|runtime| format!("{runtime}:0123456789ab"));
            assert_eq!(container(&cgroups.replace("ID", &id)), expected, "{cgroups}");
        }
    }

    #[test]
    fn enroots_container_is_its_root_folder() {
        for (folder, expected) in [
            ("/home/a/.local/share/enroot/torch", Some("enroot:torch")),
            ("/user-7/pyxis_71.0", Some("enroot:pyxis_71.0")),
            ("/", None),
        ] {
            let mounts = format!(
                "30 29 8:1 /enroot/data /data rw - ext4 /dev/sda1 rw\n\
                 29 1 8:1 {folder} / rw - ext4 /dev/sda1 rw"
            );
            assert_eq!(enroot_container(&mounts).as_deref(), expected);
        }
    }
}
