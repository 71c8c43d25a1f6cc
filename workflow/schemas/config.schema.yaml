# Settings.model_json_schema(), for editors. The workflow checks the config against Settings itself.
$defs:
  Attack:
    additionalProperties: false
    properties:
      victim:
        title: Victim
        type: string
      target:
        title: Target
        type: string
      rates:
        default:
        - 0.005
        - 0.01
        - 0.02
        items:
          exclusiveMinimum: 0
          maximum: 1
          type: number
        minItems: 1
        title: Rates
        type: array
    required:
    - victim
    - target
    title: Attack
    type: object
  Audit:
    additionalProperties: false
    properties:
      encoder:
        anyOf:
        - minLength: 1
          type: string
        - type: 'null'
        default: null
        title: Encoder
    title: Audit
    type: object
  Backdoor:
    additionalProperties: false
    properties:
      rate:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 1
          type: number
        - type: 'null'
        default: null
        title: Rate
      patch:
        $ref: '#/$defs/Patch'
        default:
          size:
          - 12
          - 12
          row: -1
          column: -1
          strength: 1.0
      blend:
        $ref: '#/$defs/Blend'
        default:
          strength: 0.05
          seed: 0
      tone:
        $ref: '#/$defs/Tone'
        default:
          hertz: 4000.0
          snr_db: 20.0
    title: Backdoor
    type: object
  Blend:
    additionalProperties: false
    properties:
      strength:
        default: 0.05
        exclusiveMinimum: 0
        maximum: 1
        title: Strength
        type: number
      seed:
        default: 0
        exclusiveMaximum: 4294967296
        minimum: 0
        title: Seed
        type: integer
    title: Blend
    type: object
  Certify:
    additionalProperties: false
    properties:
      sigma:
        default: 0.5
        exclusiveMinimum: 0
        maximum: 1000
        title: Sigma
        type: number
      draws:
        default: 500
        maximum: 1000000
        minimum: 20
        title: Draws
        type: integer
      alpha:
        default: 0.001
        exclusiveMaximum: 0.5
        exclusiveMinimum: 0
        title: Alpha
        type: number
      band:
        default: 16
        minimum: 2
        title: Band
        type: integer
      clips:
        default: 150
        exclusiveMinimum: 0
        maximum: 1000000
        title: Clips
        type: integer
    title: Certify
    type: object
  Collapse:
    additionalProperties: false
    properties:
      victim_shares:
        default:
        - 0.03
        - 0.1
        - 0.3
        items:
          exclusiveMinimum: 0
          maximum: 1
          type: number
        minItems: 1
        title: Victim Shares
        type: array
      poisoned_shares:
        default:
        - 0.1
        - 0.25
        - 0.5
        items:
          exclusiveMinimum: 0
          maximum: 1
          type: number
        minItems: 1
        title: Poisoned Shares
        type: array
    title: Collapse
    type: object
  Columns:
    additionalProperties: false
    properties:
      file:
        default: file
        title: File
        type: string
      label:
        default: label
        title: Label
        type: string
      group:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        title: Group
      split:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        title: Split
      start:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        title: Start
      end:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        title: End
      duration:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        title: Duration
    title: Columns
    type: object
  Dataset:
    additionalProperties: false
    properties:
      name:
        default: dataset
        pattern: ^\w[\w .-]{0,99}$
        title: Name
        type: string
      kind:
        enum:
        - demo
        - melaudis
        - folders
        - table
        - raven
        - audacity
        - arrays
        title: Kind
        type: string
      path:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        title: Path
      table:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        title: Table
      sheet:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        title: Sheet
      encoding:
        default: utf-8
        title: Encoding
        type: string
      columns:
        $ref: '#/$defs/Columns'
        default:
          file: file
          label: label
          group: null
          split: null
          start: null
          end: null
          duration: null
      pattern:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        title: Pattern
      lists:
        $ref: '#/$defs/Lists'
        default:
          train: null
          val: null
          test: null
      ignore:
        default: []
        items:
          type: string
        title: Ignore
        type: array
      classes:
        additionalProperties:
          anyOf:
          - pattern: ^\S(.*\S)?$
            type: string
          - type: 'null'
        default: {}
        title: Classes
        type: object
      background:
        anyOf:
        - pattern: ^\S(.*\S)?$
          type: string
        - type: 'null'
        default: null
        title: Background
      seconds:
        default: 2.0
        maximum: 60
        minimum: 0.2
        title: Seconds
        type: number
      licence:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        title: Licence
      synthetic:
        default: false
        title: Synthetic
        type: boolean
      clips:
        default: 2400
        maximum: 1000000
        minimum: 300
        title: Clips
        type: integer
      seed:
        default: 0
        exclusiveMaximum: 4294967296
        minimum: 0
        title: Seed
        type: integer
      url:
        default: https://ndownloader.figshare.com/files/49436053
        title: Url
        type: string
      sha256:
        default: e9e9af4532f35c845661e07d89d9c3d9b319fc38542e6e2e2d52cef28a74a214
        pattern: ^[0-9a-f]{64}$
        title: Sha256
        type: string
    required:
    - kind
    title: Dataset
    type: object
  Defence:
    additionalProperties: false
    properties:
      poisoned_share:
        default: 0.26
        exclusiveMinimum: 0
        maximum: 1
        title: Poisoned Share
        type: number
    title: Defence
    type: object
  Evaluation:
    additionalProperties: false
    properties:
      folds:
        anyOf:
        - maximum: 50
          minimum: 2
          type: integer
        - type: 'null'
        default: null
        title: Folds
    title: Evaluation
    type: object
  Features:
    additionalProperties: false
    properties:
      sample_rate:
        default: 16000
        maximum: 384000
        minimum: 1000
        title: Sample Rate
        type: integer
      mels:
        default: 128
        maximum: 512
        minimum: 16
        title: Mels
        type: integer
      fmin:
        default: 20.0
        minimum: 0
        title: Fmin
        type: number
      fmax:
        default: 8000.0
        exclusiveMinimum: 0
        title: Fmax
        type: number
      window_ms:
        default: 25.0
        maximum: 60000
        minimum: 1
        title: Window Ms
        type: number
      hop_ms:
        default: 10.0
        maximum: 60000
        minimum: 1
        title: Hop Ms
        type: number
      n_fft:
        default: 1024
        maximum: 32768
        minimum: 64
        title: N Fft
        type: integer
    title: Features
    type: object
  Lists:
    additionalProperties: false
    description: Text files that name the clips of each split. With no `train`, that
      is all the others.
    properties:
      train:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        title: Train
      val:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        title: Val
      test:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        title: Test
    title: Lists
    type: object
  Model:
    additionalProperties: false
    properties:
      channels:
        default:
        - 16
        - 32
        - 64
        - 128
        items:
          exclusiveMinimum: 0
          maximum: 1024
          type: integer
        maxItems: 6
        minItems: 1
        title: Channels
        type: array
      factory:
        anyOf:
        - pattern: ^.+:\w+$
          type: string
        - type: 'null'
        default: null
        title: Factory
    title: Model
    type: object
  Patch:
    additionalProperties: false
    description: A negative `row` or `column` counts from the end, so -1 touches the
      last mel bin or frame.
    properties:
      size:
        default:
        - 12
        - 12
        maxItems: 2
        minItems: 2
        prefixItems:
        - exclusiveMinimum: 0
          maximum: 1000000
          type: integer
        - exclusiveMinimum: 0
          maximum: 1000000
          type: integer
        title: Size
        type: array
      row:
        default: -1
        title: Row
        type: integer
      column:
        default: -1
        title: Column
        type: integer
      strength:
        default: 1.0
        exclusiveMinimum: 0
        maximum: 1
        title: Strength
        type: number
    title: Patch
    type: object
  Split:
    additionalProperties: false
    properties:
      method:
        default: grouped
        enum:
        - grouped
        - clips
        title: Method
        type: string
      seed:
        default: 0
        exclusiveMaximum: 4294967296
        minimum: 0
        title: Seed
        type: integer
      values:
        $ref: '#/$defs/SplitValues'
        default:
          train:
          - train
          - training
          val:
          - val
          - valid
          - validation
          - dev
          test:
          - test
          - testing
          - eval
          - evaluation
    title: Split
    type: object
  SplitValues:
    additionalProperties: false
    description: Which values of `columns.split` mean which split, such as folds 1
      to 8 for training.
    properties:
      train:
        default:
        - train
        - training
        items:
          type: string
        title: Train
        type: array
      val:
        default:
        - val
        - valid
        - validation
        - dev
        items:
          type: string
        title: Val
        type: array
      test:
        default:
        - test
        - testing
        - eval
        - evaluation
        items:
          type: string
        title: Test
        type: array
    title: SplitValues
    type: object
  Threshold:
    additionalProperties: false
    properties:
      lift:
        default: 0.1
        exclusiveMinimum: 0
        maximum: 1
        title: Lift
        type: number
      asr:
        default: 0.9
        exclusiveMinimum: 0
        maximum: 1
        title: Asr
        type: number
      tolerance:
        default: 0.2
        exclusiveMaximum: 1
        minimum: 0
        title: Tolerance
        type: number
    title: Threshold
    type: object
  Tone:
    additionalProperties: false
    properties:
      hertz:
        default: 4000.0
        exclusiveMinimum: 0
        title: Hertz
        type: number
      snr_db:
        default: 20.0
        maximum: 100
        minimum: -40
        title: Snr Db
        type: number
    title: Tone
    type: object
  Train:
    additionalProperties: false
    properties:
      epochs:
        default: 20
        exclusiveMinimum: 0
        maximum: 1000000
        title: Epochs
        type: integer
      batch_size:
        default: 32
        maximum: 1000000
        minimum: 2
        title: Batch Size
        type: integer
      learning_rate:
        default: 0.003
        exclusiveMinimum: 0
        maximum: 1000
        title: Learning Rate
        type: number
      device:
        default: auto
        enum:
        - auto
        - cpu
        - cuda
        title: Device
        type: string
    title: Train
    type: object
  Trust:
    additionalProperties: false
    properties:
      first_use:
        default: true
        title: First Use
        type: boolean
      quorum:
        default: 1
        maximum: 50
        minimum: 1
        title: Quorum
        type: integer
    title: Trust
    type: object
additionalProperties: false
properties:
  dataset:
    $ref: '#/$defs/Dataset'
  split:
    $ref: '#/$defs/Split'
    default:
      method: grouped
      seed: 0
      values:
        test:
        - test
        - testing
        - eval
        - evaluation
        train:
        - train
        - training
        val:
        - val
        - valid
        - validation
        - dev
  features:
    $ref: '#/$defs/Features'
    default:
      sample_rate: 16000
      mels: 128
      fmin: 20.0
      fmax: 8000.0
      window_ms: 25.0
      hop_ms: 10.0
      n_fft: 1024
  attack:
    $ref: '#/$defs/Attack'
  backdoor:
    $ref: '#/$defs/Backdoor'
    default:
      rate: null
      patch:
        column: -1
        row: -1
        size:
        - 12
        - 12
        strength: 1.0
      blend:
        seed: 0
        strength: 0.05
      tone:
        hertz: 4000.0
        snr_db: 20.0
  seeds:
    default:
    - 0
    - 1
    - 2
    items:
      exclusiveMaximum: 4294967296
      minimum: 0
      type: integer
    minItems: 1
    title: Seeds
    type: array
  evaluation:
    $ref: '#/$defs/Evaluation'
    default:
      folds: null
  model:
    $ref: '#/$defs/Model'
    default:
      channels:
      - 16
      - 32
      - 64
      - 128
      factory: null
  train:
    $ref: '#/$defs/Train'
    default:
      epochs: 20
      batch_size: 32
      learning_rate: 0.003
      device: auto
  trust:
    $ref: '#/$defs/Trust'
    default:
      first_use: true
      quorum: 1
  threshold:
    $ref: '#/$defs/Threshold'
    default:
      lift: 0.1
      asr: 0.9
      tolerance: 0.2
  collapse:
    $ref: '#/$defs/Collapse'
    default:
      victim_shares:
      - 0.03
      - 0.1
      - 0.3
      poisoned_shares:
      - 0.1
      - 0.25
      - 0.5
  defence:
    $ref: '#/$defs/Defence'
    default:
      poisoned_share: 0.26
  audit:
    $ref: '#/$defs/Audit'
    default:
      encoder: null
  certify:
    $ref: '#/$defs/Certify'
    default:
      sigma: 0.5
      draws: 500
      alpha: 0.001
      band: 16
      clips: 150
required:
- dataset
- attack
title: Settings
type: object
