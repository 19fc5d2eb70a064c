// Package slurmtest starts a Slurm cluster of two nodes on loopback, for tests and
// benchmarks. It needs root, and Debian's slurmctld, slurmd, slurm-client and munge.
package slurmtest

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"pathfinder/internal/freeport"
)

// Nodes are the cluster's.
var Nodes = []string{"n1", "n2"}

// A job that is requeued waits for its credential to expire, which by default takes two minutes.
const configuration = `ClusterName=test
SlurmctldHost=HOST(127.0.0.1)
SlurmctldPort=%[1]d
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=DIR/munge.sock,cred_expire=20
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
StateSaveLocation=DIR/state
SlurmdSpoolDir=DIR/%%n
SlurmctldPidFile=DIR/controller.pid
SlurmdPidFile=DIR/%%n.pid
SlurmctldLogFile=DIR/controller.log
SlurmdLogFile=DIR/%%n.log
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
MessageTimeout=30
MinJobAge=3600
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
NodeName=n1 NodeHostname=HOST NodeAddr=127.0.0.1 Port=%[2]d CPUs=%[4]d
NodeName=n2 NodeHostname=HOST NodeAddr=127.0.0.1 Port=%[3]d CPUs=%[4]d
PartitionName=main Nodes=n1,n2 Default=YES State=UP
`

// Cluster has its own key, socket, ports and state.
type Cluster struct {
	Env     string // the entry that points Slurm's commands at it
	dir     string
	daemons []*exec.Cmd // munged, the controller, and then one for each node
}

// Start returns once both nodes, each with so many CPUs, are idle.
func Start(cpus int) (_ *Cluster, err error) {
	dir, err := os.MkdirTemp("", "slurm") // short, since it holds sockets
	if err != nil {
		return nil, err
	}
	c := &Cluster{dir: dir, Env: "SLURM_CONF=" + filepath.Join(dir, "slurm.conf")}
	if err = c.start(cpus); err != nil {
		log, _ := os.ReadFile(filepath.Join(dir, "daemons.log"))
		c.Stop()
		return nil, fmt.Errorf("start Slurm: %w\n%s", err, log)
	}
	return c, nil
}

func (c *Cluster) start(cpus int) error {
	path := func(name string) string { return filepath.Join(c.dir, name) }
	ports, err := freeport.Take(1 + len(Nodes))
	host, hostErr := os.Hostname()
	if err = errors.Join(err, hostErr); err != nil {
		return err
	}
	host, _, _ = strings.Cut(host, ".")
	text := strings.NewReplacer("DIR", c.dir, "HOST", host).Replace(fmt.Sprintf(configuration, ports[0], ports[1], ports[2], cpus))
	err = errors.Join(
		os.WriteFile(path("slurm.conf"), []byte(text), 0o644),
		os.WriteFile(path("munge.key"), []byte(rand.Text()+rand.Text()), 0o600),
		c.daemon("munged", "--foreground", "--force", "--socket="+path("munge.sock"), "--key-file="+path("munge.key"),
			"--pid-file="+path("munge.pid"), "--seed-file="+path("munge.seed")))
	if err != nil {
		return err
	}
	if err := Until("munged listens", func() bool { _, err := os.Stat(path("munge.sock")); return err == nil }); err != nil {
		return err
	}
	err = c.daemon("slurmctld", "-D")
	for _, node := range Nodes {
		err = errors.Join(err, os.Mkdir(path(node), 0o755), c.daemon("slurmd", "-D", "-N", node))
	}
	if err != nil {
		return err
	}
	return Until("both nodes are idle", func() bool {
		states, _ := c.Run("sinfo", "--Node", "--noheader", "--format=%T")
		return slices.Equal(strings.Fields(states), []string{"idle", "idle"})
	})
}

func (c *Cluster) daemon(name string, args ...string) error {
	log, err := os.OpenFile(filepath.Join(c.dir, "daemons.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	defer log.Close()
	command := exec.Command(filepath.Join("/usr/sbin", name), args...)
	command.Env, command.Dir, command.Stdout, command.Stderr = append(os.Environ(), c.Env), c.dir, log, log
	if err := command.Start(); err != nil {
		return err
	}
	c.daemons = append(c.daemons, command)
	return nil
}

// Run runs one of Slurm's commands, and returns what it printed.
func (c *Cluster) Run(name string, args ...string) (string, error) {
	command := exec.Command(name, args...)
	command.Env = append(os.Environ(), c.Env)
	output, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", name, err, output)
	}
	return string(output), err
}

// Until waits for a condition, for longer than a loaded machine could need.
func Until(what string, holds func() bool) error {
	for start := time.Now(); !holds(); time.Sleep(200 * time.Millisecond) {
		if time.Since(start) > 3*time.Minute {
			return fmt.Errorf("gave up waiting until %s", what)
		}
	}
	return nil
}

// Kill ends a node and its jobs without warning, and then marks it down, as the
// controller itself would after five minutes of silence.
func (c *Cluster) Kill(node string) error {
	err := c.daemons[2+slices.Index(Nodes, node)].Process.Kill()
	c.killJobs(node)
	_, downErr := c.Run("scontrol", "update", "NodeName="+node, "State=DOWN", "Reason=killed")
	return errors.Join(err, downErr)
}

// killJobs ends each process that this cluster runs on a node, and its slurmstepd.
func (c *Cluster) killJobs(node string) {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range processes {
		environ, _ := os.ReadFile(dir + "/environ") // it may have ended
		entries := strings.Split(string(environ), "\x00")
		if !slices.Contains(entries, c.Env) || !slices.Contains(entries, "SLURMD_NODENAME="+node) {
			continue
		}
		stat, _ := os.ReadFile(dir + "/stat")
		if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 1 {
			if name, _ := os.ReadFile("/proc/" + fields[1] + "/comm"); string(name) == "slurmstepd\n" {
				kill(fields[1])
			}
		}
		kill(filepath.Base(dir))
	}
}

func kill(id string) {
	if pid, err := strconv.Atoi(id); err == nil {
		_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended
	}
}

// Stop ends all that the cluster started, and deletes its files.
func (c *Cluster) Stop() {
	if len(c.daemons) == 2+len(Nodes) { // a slurmstepd would wait for ever to report to a controller that is gone
		_, _ = c.Run("scancel", "--me")
		for range 50 {
			if jobs, err := c.Run("squeue", "--noheader"); jobs == "" || err != nil {
				break
			}
			time.Sleep(200 * time.Millisecond)
		}
	}
	for _, node := range Nodes {
		c.killJobs(node)
	}
	for _, daemon := range slices.Backward(c.daemons) {
		_, _ = daemon.Process.Kill(), daemon.Wait()
	}
	_ = os.RemoveAll(c.dir)
}
