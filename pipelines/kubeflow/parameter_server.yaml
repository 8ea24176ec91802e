# The paper's set-up: 40 asynchronous workers for 5M steps.
# It needs Kubeflow's Training Operator 1.x. Under ExitCode, a task that exits with 1, as after a
# bad flag, fails the job, and one that lost a peer or was killed is started again.
apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  name: shaped-tf-paper
spec:
  runPolicy:
    cleanPodPolicy: Running
    backoffLimit: 200
  tfReplicaSpecs:
    Chief:
      replicas: 1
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
                - --flagfile=pipelines/paper/train.flags
                - --strategy=parameter_server
                - --data_dir=/shared/data
                - --model_dir=/shared/model
              resources:
                requests: {cpu: "4", memory: 16Gi}
              volumeMounts:
                - {name: shared, mountPath: /shared}
          volumes:
            - name: shared
              persistentVolumeClaim:
                claimName: shaped-tf  # ReadWriteMany, holding the prepared data.
    Worker:
      replicas: 40
      restartPolicy: ExitCode
      template: *task
    PS:
      replicas: 8
      restartPolicy: ExitCode
      template: *task
---
# TensorFlow's ports have no authentication, so only the job's own pods may reach them.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: shaped-tf-paper
spec:
  podSelector:
    matchLabels: {training.kubeflow.org/job-name: shaped-tf-paper}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {training.kubeflow.org/job-name: shaped-tf-paper}
