//! The system calls that no build or test needs, and that open the most of the kernel to attack.
//!
//! `ptrace` stays, for debuggers and sanitizers.

use std::io;

/// The filter, as `bwrap` reads it. A call that it denies fails with `EPERM`.
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub(super) fn filter() -> io::Result<Vec<u8>> {
    use seccompiler::SeccompCmpArgLen::Dword;
    use seccompiler::{BackendError, BpfProgram, SeccompAction, SeccompCmpOp};
    use seccompiler::{SeccompCondition, SeccompFilter, SeccompRule};

    #[rustfmt::skip]
    const DENIED: &[i64] = &[
        libc::SYS_add_key, libc::SYS_keyctl, libc::SYS_request_key,
        libc::SYS_bpf, libc::SYS_perf_event_open, libc::SYS_userfaultfd,
        libc::SYS_io_uring_setup, libc::SYS_io_uring_enter, libc::SYS_io_uring_register,
        libc::SYS_mount, libc::SYS_umount2, libc::SYS_pivot_root, libc::SYS_setns,
        libc::SYS_fsopen, libc::SYS_fsmount, libc::SYS_move_mount, libc::SYS_open_tree,
        libc::SYS_init_module, libc::SYS_finit_module, libc::SYS_delete_module,
        libc::SYS_kexec_load, libc::SYS_reboot, libc::SYS_swapon, libc::SYS_swapoff,
        libc::SYS_open_by_handle_at, libc::SYS_quotactl, libc::SYS_acct, libc::SYS_syslog,
    ];
    /// `TIOCSTI` and `TIOCLINUX`, which type into a terminal.
    const TYPING: [u64; 2] = [0x5412, 0x541c];
    /// `AF_ALG`, and `AF_VSOCK`, which reaches a hypervisor from any network namespace.
    const FAMILIES: [u64; 2] = [38, 40];
    /// The bit that makes a number one of the x32 interface, in which `ioctl` has its own.
    const X32: i64 = 0x4000_0000;
    const X32_IOCTL: i64 = 514;

    let compile = || -> Result<BpfProgram, BackendError> {
        let any_of = |argument, values: [u64; 2]| {
            let equals = |value| SeccompCondition::new(argument, Dword, SeccompCmpOp::Eq, value);
            values
                .map(|value| SeccompRule::new(vec![equals(value)?]))
                .into_iter()
                .collect::<Result<Vec<_>, _>>()
        };
        let mut rules =
            vec![(libc::SYS_ioctl, any_of(1, TYPING)?), (libc::SYS_socket, any_of(0, FAMILIES)?)];
        rules.extend(DENIED.iter().map(|call| (*call, Vec::new())));
        let x32 =
            rules.iter().map(|(call, _)| *call).chain([X32_IOCTL]).map(|it| (it | X32, Vec::new()));
        let rules = x32.chain(rules.clone()).collect();
        let denial = SeccompAction::Errno(libc::EPERM.cast_unsigned());
        let arch = std::env::consts::ARCH.try_into()?;
        SeccompFilter::new(rules, SeccompAction::Allow, denial, arch)?.try_into()
    };
    let program = compile().map_err(io::Error::other)?;
    let bytes = program
        .iter()
        .flat_map(|it| [&it.code.to_ne_bytes()[..], &[it.jt, it.jf], &it.k.to_ne_bytes()].concat());
    Ok(bytes.collect())
}

/// There is none for this processor.
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
#[expect(clippy::unnecessary_wraps, reason = "it stands in for a function that can fail")]
pub(super) fn filter() -> io::Result<Vec<u8>> {
    Ok(Vec::new())
}
