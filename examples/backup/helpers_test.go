package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	authorizationv1 "k8s.io/api/authorization/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	backupv1 "github.com/crdkit/crdkit/examples/backup/api/v1"
	"github.com/crdkit/crdkit/examples/internal/exampletest"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/server"
	"github.com/crdkit/crdkit/server/servertest"
)

func TestMain(m *testing.M) {
	exampletest.RunOperatorIfAsked(main)
	ctrl.SetLogger(logr.Discard())
	os.Exit(m.Run())
}

// startServer returns an administrator's client, and the operator's own access.
func startServer(t *testing.T) (client.Client, *rest.Config) {
	admin := servertest.StartWith(t, server.Options{Apply: []string{"crds", "deploy"}}).Config()
	account := servertest.AsServiceAccount(t, admin, "backup-system", operatorName)
	exampletest.AwaitPermission(t, account, authorizationv1.ResourceAttributes{Verb: "create", Group: batchv1.GroupName, Resource: "jobs"})
	return Must(client.New(admin, client.Options{Scheme: Must(newScheme())(t)}))(t), account
}

func startOperator(t *testing.T, config *rest.Config) (stop func()) {
	var s settings
	s.bind(flag.NewFlagSet(operatorName, flag.ContinueOnError))
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := run(ctx, config, s); err != nil && ctx.Err() == nil {
			t.Errorf("the operator stopped: %v", err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// user works in a namespace of their own.
type user struct {
	*testing.T
	client    client.Client
	namespace *corev1.Namespace
	// whileWaiting runs each time that await polls.
	whileWaiting func()
}

func newUser(t *testing.T, admin client.Client) *user {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "shop-"}}
	Check(t, admin.Create(t.Context(), namespace))
	return &user{t, client.NewNamespacedClient(admin, namespace.Name), namespace, func() {}}
}

func (u *user) await(what string, condition func() error) {
	u.Helper()
	Eventually(u, what, func() error {
		u.whileWaiting()
		return condition()
	})
}

func newClaim(name string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
	}}
}

func newBackup(name string) *backupv1.Backup {
	return &backupv1.Backup{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: backupv1.BackupSpec{TargetPVC: "data"}}
}

func (u *user) create(objects ...client.Object) {
	u.Helper()
	for _, object := range objects {
		Check(u, u.client.Create(u.Context(), object))
	}
}

func (u *user) delete(object client.Object, propagation metav1.DeletionPropagation) {
	u.Helper()
	Check(u, u.client.Delete(u.Context(), object, client.PropagationPolicy(propagation)))
}

func (u *user) refresh(object client.Object) error {
	return u.client.Get(u.Context(), client.ObjectKeyFromObject(object), object)
}

// runningBackup makes a claim and its Backup, and waits for the Job.
func (u *user) runningBackup(name string) (*backupv1.Backup, *batchv1.Job) {
	u.Helper()
	backup := newBackup(name)
	u.create(newClaim("data"), backup)
	u.awaitCondition(backup, backupv1.Complete, "Unknown JobRunning")
	return backup, u.awaitJob(backup, archiving)
}

func (u *user) completeBackup(name string) (*backupv1.Backup, *batchv1.Job) {
	u.Helper()
	backup, job := u.runningBackup(name)
	u.succeed(job)
	u.awaitCondition(backup, backupv1.Complete, "True JobSucceeded")
	return backup, job
}

func (u *user) awaitCondition(backup *backupv1.Backup, conditionType, statusAndReason string) {
	u.Helper()
	u.await(conditionType+" is "+statusAndReason, func() error {
		Check(u, u.refresh(backup))
		c := meta.FindStatusCondition(backup.Status.Conditions, conditionType)
		if c == nil || string(c.Status)+" "+c.Reason != statusAndReason || c.ObservedGeneration == 0 {
			return fmt.Errorf("the conditions are %+v", backup.Status.Conditions)
		}
		return nil
	})
}

func (u *user) awaitJob(backup *backupv1.Backup, t task) *batchv1.Job {
	u.Helper()
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: jobName(backup, t)}}
	u.await("there is the Job "+job.Name, func() error { return u.refresh(job) })
	if !metav1.IsControlledBy(job, backup) {
		u.Errorf("%s is owned by %+v", job.Name, job.OwnerReferences)
	}
	return job
}

func (u *user) awaitGone(objects ...client.Object) {
	u.Helper()
	for _, object := range objects {
		u.await(object.GetName()+" is gone", func() error { return Holds(apierrors.IsNotFound(u.refresh(object))) })
	}
}

func (u *user) wantJobs(count int) {
	u.Helper()
	var jobs batchv1.JobList
	Check(u, u.client.List(u.Context(), &jobs))
	if len(jobs.Items) != count {
		u.Errorf("there are %d Jobs, want %d", len(jobs.Items), count)
	}
}

// wantEvents wants one Event for each reason.
func (u *user) wantEvents(reasons ...string) {
	u.Helper()
	var events corev1.EventList
	Check(u, u.client.List(u.Context(), &events))
	for _, reason := range reasons {
		found := slices.DeleteFunc(slices.Clone(events.Items), func(e corev1.Event) bool { return e.Reason != reason })
		if len(found) != 1 {
			u.Errorf("there are %d events for %s", len(found), reason)
		}
	}
}

// succeed and fail do as the Job controller would, at the moment that a test chooses.
func (u *user) succeed(job *batchv1.Job) {
	u.end(job, batchv1.JobStatus{Succeeded: 1, CompletionTime: new(metav1.Now())}, batchv1.JobReasonCompletionsReached, batchv1.JobSuccessCriteriaMet, batchv1.JobComplete)
}

func (u *user) fail(job *batchv1.Job) {
	u.end(job, batchv1.JobStatus{Failed: 4}, batchv1.JobReasonBackoffLimitExceeded, batchv1.JobFailureTarget, batchv1.JobFailed)
}

func (u *user) end(job *batchv1.Job, status batchv1.JobStatus, reason string, conditions ...batchv1.JobConditionType) {
	u.Helper()
	status.StartTime = new(job.CreationTimestamp)
	for _, conditionType := range conditions {
		status.Conditions = append(status.Conditions, batchv1.JobCondition{Type: conditionType, Status: corev1.ConditionTrue, Reason: reason})
	}
	patch := client.MergeFrom(job.DeepCopy())
	job.Status = status
	Check(u, u.client.Status().Patch(u.Context(), job, patch))
}
