apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata:
  name: pi
spec:
  type: Scala
  sparkVersion: 4.1.2
  image: apache/spark:4.1.2
  mainClass: org.apache.spark.examples.SparkPi
  mainApplicationFile: local:///opt/spark/examples/jars/spark-examples.jar
  arguments: ["100"]
  sparkConf:
    spark.executor.instances: "2"
    spark.kubernetes.authenticate.driver.serviceAccountName: spark
  restartPolicy:
    type: OnFailure
    onSubmissionFailureRetries: 3
  driver: {}
  executor: {}
