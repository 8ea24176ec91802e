# Four synchronous workers with 64 pairs each. Worker 0 is the chief.
# It needs Kubeflow's Training Operator 1.x. Under ExitCode, a task that exits with 1, as after a
# bad flag, fails the job, and one that lost a peer or was killed is started again.
apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  name: shaped-tf-sync
spec:
  runPolicy:
    cleanPodPolicy: Running
    backoffLimit: 20
  tfReplicaSpecs:
    Worker:
      replicas: 4
      restartPolicy: ExitCode
      template: &task
        metadata:
          annotations: {sidecar.istio.io/inject: "false"}
          labels: {sidecar.istio.io/inject: "false"}
        spec:
          securityContext: {runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000}
          terminationGracePeriodSeconds: 120
          # By default, fsGroup changes nothing on a ReadWriteMany volume.
          initContainers:
            - name: make-model-dir
              image: shaped-tf:latest  # The same image as below.
              imagePullPolicy: IfNotPresent
              command:
                - sh
                - -c
                # Some volumes, such as EFS's access points, refuse chown and need none.
                - mkdir -p /shared/model && { chown 1000:1000 /shared/model || true; }
              securityContext:
                runAsNonRoot: false
                runAsUser: 0
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL], add: [CHOWN, DAC_OVERRIDE]}
              volumeMounts:
                - {name: shared, mountPath: /shared}
          containers:
            - name: tensorflow
              image: shaped-tf:latest  # Built from pipelines/Dockerfile. Put your registry here.
              imagePullPolicy: IfNotPresent
              args:
                - shaped_tf.train
                - --strategy=multi_worker
                - --data_dir=/shared/data
                - --model_dir=/shared/model
                - --batch_size=256
                - --max_steps=20000
              resources:
                requests: {cpu: "4", memory: 4Gi}
              volumeMounts:
                - {name: shared, mountPath: /shared}
          volumes:
            - name: shared
              persistentVolumeClaim:
                claimName: shaped-tf  # ReadWriteMany, holding the prepared data.
---
# TensorFlow's ports have no authentication, so only the job's own pods may reach them.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: shaped-tf-sync
spec:
  podSelector:
    matchLabels: {training.kubeflow.org/job-name: shaped-tf-sync}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {training.kubeflow.org/job-name: shaped-tf-sync}
