package memory

import (
	"debug/elf"
	"os"

	"golang.org/x/sys/unix"
)

// unmapProgram drops the program's code and constants from the resident
// set. A start touches nearly all of them once, and a server that runs needs few
// again. Those come back from the page cache, and the kernel is free to reuse the rest.
func unmapProgram() {
	program, err := elf.Open("/proc/self/exe")
	if err != nil {
		return
	}
	defer func() { _ = program.Close() }()
	if program.Type != elf.ET_EXEC { // only then are the file's addresses the process's
		return
	}
	page := uint64(os.Getpagesize())
	for _, segment := range program.Progs {
		start, end := (segment.Vaddr+page-1)/page*page, (segment.Vaddr+segment.Filesz)/page*page
		if segment.Type == elf.PT_LOAD && segment.Flags&elf.PF_W == 0 && start < end {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, uintptr(start), uintptr(end-start), unix.MADV_DONTNEED)
		}
	}
}
