apiVersion: v1
kind: Service
metadata:
  name: flags-api
  namespace: flags
spec:
  selector:
    app.kubernetes.io/name: flags-api
  ports:
    - name: http
      port: 80
      targetPort: http
