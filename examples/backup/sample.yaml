apiVersion: backup.example.com/v1
kind: Backup
metadata:
  name: nightly
spec:
  targetPVC: data
  retentionDays: 14
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
