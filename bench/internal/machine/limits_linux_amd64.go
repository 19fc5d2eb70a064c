package machine

import (
	"runtime"
	"syscall"

	"golang.org/x/sys/cpu"
)

// Each round of these loops is an instruction on each of some registers, enough to hide its latency.
func dotAVX512(rounds int)
func fmaAVX512(rounds int)
func fmaAVX2(rounds int)

// read loads a word of each cache line, from the quarters of data side by side.
func read(data []byte)

// Measure takes about two seconds.
func Measure() (l Limits, err error) {
	cores := runtime.GOMAXPROCS(0)
	flops := func(loop func(int), registers, products int) float64 {
		const rounds = 3_000_000
		return float64(2*products*registers*rounds*cores) / fastest(cores, func(int) { loop(rounds) })
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		l.AVX2FLOPs = flops(fmaAVX2, 12, 8)
		l.FLOPs = l.AVX2FLOPs
	}
	if cpu.X86.HasAVX512 {
		l.FLOPs = max(l.FLOPs, flops(fmaAVX512, 12, 16))
	}
	if cpu.X86.HasAVX512BF16 {
		l.FLOPs = max(l.FLOPs, flops(dotAVX512, 24, 32))
	}
	l.Bytes, err = bandwidth(cores)
	return l, err
}

func bandwidth(cores int) (float64, error) {
	share := max(1<<30/cores, 64<<20) &^ (1<<20 - 1) // far past the caches
	data, err := syscall.Mmap(-1, 0, cores*share, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		return 0, err
	}
	_ = syscall.Madvise(data, syscall.MADV_HUGEPAGE) // as pf's weights are, where the system allows
	for i := 0; i < len(data); i += 4096 {
		data[i] = 1 // or all pages would be one
	}
	seconds := fastest(cores, func(core int) { read(data[core*share:][:share]) })
	return float64(len(data)) / seconds, syscall.Munmap(data)
}
