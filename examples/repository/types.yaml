tosca_definitions_version: tosca_simple_yaml_1_3

capability_types:
  PhpRuntime: {derived_from: tosca.capabilities.Root}
  SqlRuntime: {derived_from: tosca.capabilities.Root}
  MariaRuntime: {derived_from: SqlRuntime}

node_types:
  PhpServer:
    derived_from: tosca.nodes.SoftwareComponent
    properties:
      domain: {type: string}
    capabilities:
      php: {type: PhpRuntime}
  MariaDb:
    derived_from: tosca.nodes.SoftwareComponent
    capabilities:
      sql: {type: MariaRuntime}
  Bundle:
    derived_from: PhpServer
    capabilities:
      sql: {type: SqlRuntime}
  PhpApp:
    derived_from: tosca.nodes.Root
    requirements:
      - php: {capability: PhpRuntime}
      - sql: {capability: SqlRuntime}
