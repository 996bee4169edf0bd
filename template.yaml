AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: postonce publishes an article on every account you configured, once.

Parameters:
  ExistingTable:
    Type: String
    Default: ""
    AllowedPattern: "^([A-Za-z0-9_.-]{3,255})?$"
    Description: The name of a restored table to use as the ledger, in place of the stack's own.
  ReserveConcurrency:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: >-
      Set to false only if the account's concurrency quota forbids a reservation. Writers may then
      overlap, and the ledger alone keeps each post to one.

Conditions:
  UsesOwnTable: !Equals [!Ref ExistingTable, ""]
  Reserves: !Equals [!Ref ReserveConcurrency, "true"]

Globals:
  Function:
    Runtime: python3.13
    Architectures: [x86_64]
    Handler: app.handler
    Layers: [!Ref CoreLayer]
    Environment:
      Variables:
        POSTONCE_STACK: !Ref AWS::StackName
        POSTONCE_TABLE: !If [UsesOwnTable, !Ref Table, !Ref ExistingTable]
        POSTONCE_BUCKET: !Ref Bucket
        POSTONCE_ALERTS: !Ref Alerts
        POSTONCE_DROPPED: !Ref Dropped
        POWERTOOLS_METRICS_NAMESPACE: postonce
        POWERTOOLS_LOG_LEVEL: INFO

Resources:
  # Functions

  CoreLayer:
    Type: AWS::Serverless::LayerVersion
    Properties:
      LayerName: !Sub ${AWS::StackName}-core
      ContentUri: layers/core
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [x86_64]
      RetentionPolicy: Delete
    Metadata:
      BuildMethod: makefile
      BuildArchitecture: x86_64

  IngestFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-ingest
      Description: Turns sources into articles, and articles into scheduled effects.
      CodeUri: functions/ingest
      Role: !GetAtt IngestRole.Arn
      Timeout: 120
      MemorySize: 1024  # For the largest feed, and others fetched beside it.
      LoggingConfig:
        LogGroup: !Ref IngestLogs
      Environment:
        Variables:
          POSTONCE_ROLE: !Ref IngestRole
          POWERTOOLS_SERVICE_NAME: ingest
      EventInvokeConfig: &retried-then-dropped
        MaximumRetryAttempts: 2
        DestinationConfig:
          OnFailure:
            Type: SQS
            Destination: !GetAtt Dropped.Arn
      Events:
        Tick:
          Type: Schedule
          Properties:
            Schedule: rate(5 minutes)
        Submitted:
          Type: EventBridgeRule
          Properties:
            EventBusName: !Ref Bus
            Pattern:
              source: [postonce]
              detail-type: [Article Submitted]

  PublishFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-publish
      Description: The single writer. Only it reads credentials and writes to platforms.
      CodeUri: functions/publish
      Role: !GetAtt PublishRole.Arn
      Timeout: 120
      # Memory also buys the CPU to fit the largest image within a claim's lease.
      MemorySize: 1024
      ReservedConcurrentExecutions: !If [Reserves, 1, !Ref AWS::NoValue]
      LoggingConfig:
        LogGroup: !Ref PublishLogs
      Environment:
        Variables:
          POSTONCE_ROLE: !Ref PublishRole
          POWERTOOLS_SERVICE_NAME: publish
      EventInvokeConfig: *retried-then-dropped
      Events:
        Tick:
          Type: Schedule
          Properties:
            Schedule: rate(1 minute)
        Due:
          Type: EventBridgeRule
          Properties:
            EventBusName: !Ref Bus
            Pattern:
              source: [postonce]
              detail-type: [Effects Due]
        # SES sends its events to the default bus only.
        Mail:
          Type: EventBridgeRule
          Properties:
            Pattern:
              source: [aws.ses]
              detail:
                mail:
                  tags:
                    ses:configuration-set: [!Ref MailConfiguration]

  HealthFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-health
      Description: Says what is late, stuck or about to expire.
      CodeUri: functions/health
      Role: !GetAtt HealthRole.Arn
      Timeout: 60
      MemorySize: 512
      LoggingConfig:
        LogGroup: !Ref HealthLogs
      Environment:
        Variables:
          POSTONCE_ROLE: !Ref HealthRole
          POWERTOOLS_SERVICE_NAME: health
      EventInvokeConfig: *retried-then-dropped
      Events:
        Tick:
          Type: Schedule
          Properties:
            Schedule: rate(15 minutes)

  # Storage. CloudFormation names the table and the bucket, so that retained ones never stand in
  # the way of a new stack.

  Table:
    Type: AWS::DynamoDB::Table
    # RetainExceptOnCreate would make a failed first deploy try, and fail, to delete it.
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      DeletionProtectionEnabled: true
      PointInTimeRecoverySpecification:
        PointInTimeRecoveryEnabled: true
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
        - {AttributeName: shelf, AttributeType: S}
        - {AttributeName: at, AttributeType: "N"}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      GlobalSecondaryIndexes:
        - IndexName: by_shelf
          KeySchema:
            - {AttributeName: shelf, KeyType: HASH}
            - {AttributeName: at, KeyType: RANGE}
          Projection:
            ProjectionType: ALL

  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      LifecycleConfiguration:
        Rules:
          # Images are here only for a platform to fetch. The ledger points at content/ for ever.
          - Id: images
            Status: Enabled
            Prefix: images/
            ExpirationInDays: 7
          # These are overwritten in place. The rules matter only if you turn versioning on.
          - Id: feed-memories
            Status: Enabled
            Prefix: sources/
            NoncurrentVersionExpiration: {NoncurrentDays: 7}
          - Id: post-indexes
            Status: Enabled
            Prefix: post-indexes/
            NoncurrentVersionExpiration: {NoncurrentDays: 7}

  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
            Condition:
              Bool: {aws:SecureTransport: "false"}

  # Messages

  Bus:
    Type: AWS::Events::EventBus
    Properties:
      Name: !Ref AWS::StackName

  Alerts:
    Type: AWS::SNS::Topic
    Properties:
      DisplayName: postonce

  Dropped:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      MessageRetentionPeriod: 1209600  # 14 days, the longest.
      SqsManagedSseEnabled: true

  MailConfiguration:
    Type: AWS::SES::ConfigurationSet
    Properties:
      Name: !Ref AWS::StackName

  MailEvents:
    Type: AWS::SES::ConfigurationSetEventDestination
    Properties:
      ConfigurationSetName: !Ref MailConfiguration
      EventDestination:
        Enabled: true
        # Not `delivery`: `send` proves as much, and each event is an invocation of the writer.
        MatchingEventTypes: [send, reject, bounce, complaint]
        EventBridgeDestination:
          EventBusArn: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default

  # Roles. None may delete a ledger item or an object. Each may list the bucket, because S3
  # otherwise answers 403 for a missing key, and "not there" must differ from "not allowed".

  IngestRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: &lambda-only
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: ingest
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:BatchGetItem
                  - dynamodb:Query
                  - dynamodb:PutItem
                  - dynamodb:DescribeTable
                Resource: &ledger
                  - !Sub
                    - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
                    - Name: !If [UsesOwnTable, !Ref Table, !Ref ExistingTable]
                  - !Sub
                    - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}/index/by_shelf
                    - Name: !If [UsesOwnTable, !Ref Table, !Ref ExistingTable]
              - &list-bucket
                Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt Bucket.Arn
              - &read-config
                Effect: Allow
                Action: s3:GetObject
                Resource: !Sub ${Bucket.Arn}/config/postonce.toml
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject]
                Resource: [!Sub "${Bucket.Arn}/content/*", !Sub "${Bucket.Arn}/sources/*"]
              - &read-pin
                Effect: Allow
                Action: ssm:GetParameter
                Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/postonce/${AWS::StackName}/ledger-id
              - Effect: Allow
                Action: events:PutEvents
                Resource: !GetAtt Bus.Arn
              - &drop-events
                Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt Dropped.Arn
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt IngestLogs.Arn

  PublishRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *lambda-only
      Policies:
        - PolicyName: publish
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:BatchGetItem
                  - dynamodb:Query
                  - dynamodb:PutItem
                  - dynamodb:UpdateItem
                  - dynamodb:DescribeTable
                Resource: *ledger
              - *list-bucket
              - *read-config
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject]
                Resource:
                  - !Sub ${Bucket.Arn}/content/*
                  - !Sub ${Bucket.Arn}/images/*
                  - !Sub ${Bucket.Arn}/post-indexes/*
              # SSM's default key lets every principal decrypt, so these paths are the only fence.
              - Effect: Allow
                Action: [ssm:GetParameter, ssm:PutParameter]
                Resource:
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/postonce/${AWS::StackName}/credentials/*
                  - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/postonce/${AWS::StackName}/ledger-id
              - Effect: Allow
                Action: ses:SendEmail
                Resource:
                  - !Sub arn:${AWS::Partition}:ses:${AWS::Region}:${AWS::AccountId}:identity/*
                  - !Sub arn:${AWS::Partition}:ses:${AWS::Region}:${AWS::AccountId}:configuration-set/${MailConfiguration}
              - *drop-events
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt PublishLogs.Arn

  HealthRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument: *lambda-only
      Policies:
        - PolicyName: health
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:Query, dynamodb:DescribeTable]
                Resource: *ledger
              - Effect: Allow
                Action: dynamodb:PutItem
                Resource: *ledger
                Condition:
                  ForAllValues:StringEquals:
                    dynamodb:LeadingKeys: [health]
              - *list-bucket
              - *read-config
              - *read-pin
              - Effect: Allow
                Action: [sns:Publish, sns:Subscribe, sns:Unsubscribe, sns:ListSubscriptionsByTopic]
                Resource: !Ref Alerts
              # It clears dropped ticks away, so that they cannot bury a dropped article.
              - Effect: Allow
                Action: [sqs:GetQueueAttributes, sqs:ReceiveMessage, sqs:DeleteMessage]
                Resource: !GetAtt Dropped.Arn
              - *drop-events
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt HealthLogs.Arn

  # Logs

  IngestLogs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-ingest
      RetentionInDays: 30

  PublishLogs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-publish
      RetentionInDays: 30

  HealthLogs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-health
      RetentionInDays: 30

  # Alarms, on Lambda's free metrics, at $0.10 a month each. A function that has stopped succeeding
  # is either not invoked or failing. One error is retried and is no news, so each takes two periods.

  PublishStopped:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Nothing is being posted, because publish does not run. Run `postonce health`.
      Namespace: AWS/Lambda
      MetricName: Invocations
      Dimensions: [{Name: FunctionName, Value: !Ref PublishFunction}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 3
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [!Ref Alerts]

  PublishFailing:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Publish keeps failing. Run `postonce health`, and read the function's log.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref PublishFunction}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 3
      DatapointsToAlarm: 2
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alerts]

  HealthStopped:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: No findings are being emailed, because health does not run. Run `postonce health`.
      Namespace: AWS/Lambda
      MetricName: Invocations
      Dimensions: [{Name: FunctionName, Value: !Ref HealthFunction}]
      Statistic: Sum
      Period: 900
      EvaluationPeriods: 3
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [!Ref Alerts]

  HealthFailing:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Health keeps failing. Run `postonce health`, and read the function's log.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref HealthFunction}]
      Statistic: Sum
      Period: 900
      EvaluationPeriods: 3
      DatapointsToAlarm: 2
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alerts]

  IngestFailing:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Ingest keeps failing, or does not run. Run `postonce health`, and read the function's log.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref IngestFunction}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 3
      DatapointsToAlarm: 2
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      # Each good run reports 0 errors, so no data means that no feed is being read.
      TreatMissingData: breaching
      AlarmActions: [!Ref Alerts]

Outputs:
  Table:
    Description: The ledger.
    Value: !If [UsesOwnTable, !Ref Table, !Ref ExistingTable]
  Bucket:
    Description: Holds config/postonce.toml.
    Value: !Ref Bucket
  Bus:
    Description: Takes "Article Submitted" events from the source "postonce".
    Value: !GetAtt Bus.Arn
  Alerts:
    Description: The topic for findings and alarms.
    Value: !Ref Alerts
  Dropped:
    Description: The queue of events that Lambda gave up on.
    Value: !Ref Dropped
