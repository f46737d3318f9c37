# The admin.listen address of every node. Prometheus notices changes to this file.
- targets:
    - 127.0.0.1:9464
