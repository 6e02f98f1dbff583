K = dict(
    trees=24,
    rate=0.35,
    smooth=4.0,
    less=0.0,
    floor=0.3,
    strees=8,
    srate=0.4,
    ssmooth=20.0,
    prefer=0,
    within=1,
    maxprec=3.0,
    var=1.0,
    dfmid=4.0,
    dfsd=0.8,
    cont=0.15,
    lam=1.0,
    rest=0.0,
    cls=1.0,
    disc=0.75,
    wall=1.0,
    contw=0.25,
    screen=0.03,
    atom=0.02,
    blame=1,
    share=0.01,
    small=2.0,
    rel=1,
)
K.update(classlift=-2.0, fit=1.0, eqown=1.0, cap=99, lift=0.0, left=1.0, dim=4.0)
K.update(signed=12, skew=1.5, extra=0.3, over=0.5, rho=0.002, rhoz=3.0, ordb=1.0)
K.update(rho=0.01, rest=1.0, lift=0.5, left=1.5, screen=0.1)
K.update(within=0, trees=12, rate=0.5, floor=0.15, var=0.6, extra=0.15, over=0.3, skew=1.8, cls=1.5,share=0.012)
