"""A framework that reprokit has never heard of. It is published under two names."""

from reprokit.frameworks import Framework


class Gizmo(Framework):
    def supports(self, version):
        return not version.startswith("0.")


GIZMO = Gizmo(name="gizmo", title="GizmoFlow", packages=("gizmo-cpu",))
