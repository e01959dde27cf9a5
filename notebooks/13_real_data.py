# %% [markdown]
# # 13. Real data
#
# Until now we made every field ourselves, and kept its equation aside for marking. Nobody keeps one aside for
# a real record. **How can we tell that what we learned is true, when there is no answer to look up?**
#
# We need checks that the fit had no part in: a number that physics gives independently, a second route to
# the same coefficient, and a forecast of data that we held back.
#
# By the end of this lesson you will be able to
#
# - inspect a record for faults before fitting anything to it;
# - recover the periods of the tide, and check them against the motion of the Moon;
# - measure a drift and a diffusivity from images, once by hand and once by discovery;
# - say what a record can't tell you, however good the method.
#
# You need least squares, the noise gain of [lesson 8](08_derivatives_of_noisy_data.ipynb), and
# `rp.discover` from [lesson 11](11_the_weak_form.ipynb). The two files are downloaded on first use. Without a
# network, the error message says which file to put where.

# %% tags=["parameters"]
seed = 0  # of the searches
binning = 3  # the gel's pixels are averaged in squares of this side
fitted_frames = 17  # of the gel's 25; the rest are held out

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.optimize import least_squares

import rbfpde_lib as rp
from rbfpde_lib import show

show.check_parameters()
show.style()
sea, images = rp.load_example("sea_level"), rp.load_example("gel")

# %% [markdown]
# ## A sea at 25 points
#
# The first record is the sea-surface height at 25 points for 1,400 hours, published by the ITMO NSS lab
# (BSD-3 licence). It comes from the ocean model NEMO, so it has no instrument noise, but it has tides,
# weather and coasts that we know nothing about. On the left are the sites. On the right, at the site with
# the largest tide, look for two rhythms: a fast one, and a slow swelling of its size.

# %%
heights = sea["value"].values - sea["value"].values.mean(axis=0)
hours, sites = np.arange(len(heights)), np.column_stack([sea.x, sea.y])
port = heights.std(axis=0).argmax()

figure, (chart, record) = plt.subplots(1, 2, figsize=(9.5, 3), width_ratios=(1, 3.5))
figure.colorbar(chart.scatter(*sites.T, c=heights.std(axis=0)), label="standard deviation (m)")
chart.set(xlabel="$x$ (grid index)", ylabel="$y$ (grid index)")
record.plot(hours / 24, heights[:, port], lw=0.6)
record.set(xlabel="day", ylabel="height (m)")
plt.show()

# %% [markdown]
# The sea rises about twice a day, and the range swells about once a fortnight, from neap tides to springs.
#
# Astronomy says what the fast period must be. The Moon raises a bulge on each side of the Earth, so there are
# two tides for each passage of the Moon. The Moon falls behind the Sun by one whole turn in a month of 29.53
# days, so the period of this tide, called **M2**, is
#
# $$
# \frac{12\ \text{hours}}{1 - 1/29.53} = 12.42\ \text{hours}.
# $$
#
# That is our answer sheet, and no fit will see it.
#
# ### A first equation, and a wrong period
#
# The simplest equation for a tide is the oscillator $u_{tt} = -\omega^2 u$. Its solutions, sampled every
# $\Delta t$, obey exactly
#
# $$
# u^{n+1} + u^{n-1} = 2\cos(\omega\,\Delta t)\, u^n,
# $$
#
# by the addition formula for cosines. So one regression over all the sites gives $\omega$, free of any
# truncation error, and the period is $2\pi/\omega$.


# %%
def oscillator_period(before, now, after):
    cosine = np.sum((before + after) * now) / (2 * np.sum(now**2))
    return 2 * np.pi / np.arccos(cosine)


lunar_period = 12 / (1 - 1 / 29.5306)
naive_period = oscillator_period(heights[:-2], heights[1:-1], heights[2:])
print(f"the regression: {naive_period:.2f} hours; the Moon: {lunar_period:.2f} hours")

# %% [markdown]
# We are out by 10%, from 35,000 readings without noise. At that rate a forecast has high water for low
# within three days. Had we not known the period, nothing in the regression would have told us.
#
# ### Look at the readings
#
# When a result is wrong, look at the data before blaming the method, and look closely enough to see single
# readings. Here are the first two days. Follow the dots up and down each slope.

# %%
copied = np.append(False, (heights[1:] == heights[:-1]).all(axis=1))
plt.plot(hours[:48], heights[:48, port], "o-", lw=0.8)
plt.plot(hours[:48][copied[:48]], heights[:48, port][copied[:48]], "x", ms=9, label="equals the hour before")
plt.gca().set(xlabel="hour", ylabel="height (m)")
plt.legend(loc="lower center", bbox_to_anchor=(0.5, 1))
plt.show()
print(f"{copied.sum()} of {len(hours)} rows are copies, {np.unique(np.diff(hours[copied]))} hours apart")

# %% [markdown]
# The sea stands still for one hour in every four, at all 25 sites and to the last digit. No sea does that.
# Somewhere between the model and the file, missing hours seem to have been filled with the previous value.
# The first picture hid this, and the file has no gap or flag to give it away.
#
# Each copy makes a kink, and lesson 8 showed how a second difference magnifies anything sharp. So we drop the
# copies, which leaves runs of three true readings: just enough for the regression.

# %%
t, u = hours[~copied], heights[~copied]
middle = hours[1:-1][~(copied[:-2] | copied[1:-1] | copied[2:])]
cleaned_period = oscillator_period(heights[middle - 1], heights[middle], heights[middle + 1])
print(f"without the copies: {cleaned_period:.2f} hours")

# %% [markdown]
# That is within 1%, and it is tempting to stop. But one number can agree by luck, and exercise 3 shows that
# this one does. The regression also assumes a single wave, and the fortnightly swelling says that there are
# several. We want a method that leans less on neighbouring readings.
#
# ### Fit the solution, not the derivative
#
# Three readings span two hours, and the record spans over a hundred tides. A period that is wrong by 1% is
# hard to see in two hours, but it slips a whole cycle over the record. To use that leverage, we fit the
# oscillator's *solution*,
#
# $$
# u(t) = a_0 + a\cos\omega t + b\sin\omega t,
# $$
#
# with $a_0$, $a$ and $b$ free at each site and $\omega$ shared. For a given $\omega$ this is linear least
# squares, and gaps do no harm. We try many periods, and keep the one that explains the most variance. Lesson
# 12 refined its equations on whole trajectories for the same reason.


# %%
def waves(t, periods):
    angles = 2 * np.pi * t[:, None] / np.array(periods)
    return np.column_stack([np.ones(len(t)), np.cos(angles), np.sin(angles)])


def leftover(t, u, periods):
    F = waves(t, periods)
    return u - F @ np.linalg.solve(F.T @ F, F.T @ u)


def explained(t, u, periods):
    return 1 - leftover(t, u, periods).var() / leftover(t, u, []).var()


# %% [markdown]
# The slider sets how much of the record the scan may use. The dashed lines mark the Moon's tide and the
# Sun's, **S2**, whose period is exactly 12 hours. How many days does it take to tell them apart?


# %%
def scan(days=58):
    periods, early = np.linspace(11, 14, 241), t < 24 * days
    plt.plot(periods, [explained(t[early], u[early], [period]) for period in periods])
    plt.vlines([12, lunar_period], 0, 1, colors="0.5", linestyles="--", lw=0.8)
    plt.gca().set(xlabel="period (hours)", ylabel="share of the variance explained", title=f"{days} days")


show.slider(scan, days=[2, 4, 8, 15, 30, 58])

# %% [markdown]
# The whole record gives a narrow peak on the Moon's line, and a small one on the Sun's. With under about 15
# days the two merge, because two waves can be separated only once they have drifted a whole cycle apart.
#
# To find the weaker tides, we subtract those found so far and scan what is left, with a coarse scan first and
# a fine one around its best. The table sets the results beside four periods from astronomy. **N2** comes from
# the Moon's changing distance, which repeats every 27.55 days, and **K1** has the period of one turn of the
# Earth against the stars.


# %%
def strongest(t, u):
    coarse = max(1 / np.arange(1 / 30, 1 / 8, 2e-4), key=lambda period: explained(t, u, [period]))
    return max(coarse * np.linspace(0.995, 1.005, 101), key=lambda period: explained(t, u, [period]))


found_periods = []
for _ in range(4):
    found_periods.append(strongest(t, leftover(t, u, found_periods)))

# %%
astronomy = {"M2": lunar_period, "S2": 12, "N2": 1 / (1 / lunar_period - 1 / (24 * 27.5546))}
astronomy["K1"] = 24 / (1 + 1 / 365.2422)
tides = pd.DataFrame({"astronomy (h)": astronomy}).assign(**{"found (h)": found_periods})
tides["variance explained so far"] = [explained(t, u, found_periods[:k]) for k in range(1, 5)]
tides.round(3)

# %% [markdown]
# All four agree with astronomy to 0.1%, and M2 to within half a minute. This is the same file that was 10%
# wrong through its derivatives.
#
# ### What this record can't tell
#
# The four tides leave a tenth of the variance, to weaker tides and to the weather. The wind and the air
# pressure aren't in the file, and no equation in the height alone can supply them.
#
# And we have found no *partial* differential equation. A tide is a long wave, so we might hope for
# $u_{tt} = c^2(u_{xx} + u_{yy})$, whose speed would give the depth. That needs the field's curvature between
# the sites. Before asking for two derivatives, ask for none: how well do the other sites predict a missing
# one? These are the leave-one-out residuals of [lesson 2](02_shape_and_conditioning.ipynb).

# %%
residuals = rp.interpolate(sites, u[::10].T).residuals
between_sites = np.sqrt(np.mean(residuals**2)) / u[::10].std()
print(f"a left-out site is missed by {between_sites:.0%} of the field's standard deviation")

# %% [markdown]
# By over half of the field's size. The sites are too far apart to give even the height between them, so any
# curvature would be the interpolant's invention. This record supports an equation in time at each site, and
# nothing in space.
#
# Nor would a dense grid settle it. The height is half of the sea's state, and the currents are the other
# half. The [sea-surface study](studies/sea_surface.ipynb) searches a well-resolved North Sea field, and no
# equation that it finds predicts as well as plain interpolation from the edges.
#
# ## A spot in a gel
#
# The second record is a laboratory experiment: 25 images of a spot that an electric field drags through a
# gel, published by the authors of DeePyMoD (MIT licence). It has real camera noise and no units, so we work
# in pixels and frames. Averaging the pixels in small squares lowers the noise and the cost, and loses
# nothing of so broad a spot. Watch what the spot does besides moving.

# %%
gel = images.coarsen(x=binning, y=binning, boundary="trim").mean()
axes = {"label": "brightness", "axes": ("x (pixels)", "y (pixels)")}
show.movie({"The gel": gel.u}, (gel.x.values, gel.y.values), gel.t, frames=13, **axes)

# %% [markdown]
# It drifts left, widens and fades. Physics suggests advection and diffusion, with a constant velocity $v$
# along $x$, and a diffusivity along each axis, $D_x$ and $D_y$ (plain numbers, unlike lesson 3's matrix
# $D$):
#
# $$
# u_t = -v\,u_x + D_x u_{xx} + D_y u_{yy}.
# $$
#
# ### Three predictions, checked by hand
#
# Multiply the equation by $1$, $x$ and $x^2$, and integrate over the plane. Integration by parts moves the
# derivatives onto those factors, as in the weak form. For the total $M$, the centre $\bar{x}$ and the
# variance $s_x^2$ of the spot, what remains is
#
# $$
# \frac{dM}{dt} = 0, \qquad \frac{d\bar{x}}{dt} = v, \qquad \frac{d s_x^2}{dt} = 2D_x,
# $$
#
# and likewise in $y$. We can't take these integrals from the images, since the spot overlaps their edge. But
# a Gaussian stays Gaussian under this equation, and a Gaussian can be fitted to the part that we see.

# %%
x, y = np.meshgrid(gel.x, gel.y, indexing="ij")


def spot(frame):
    def misfit(p):
        peak, x0, y0, sx, sy, background = p
        return (
            peak * np.exp(-(((x - x0) / sx) ** 2 + ((y - y0) / sy) ** 2) / 2) + background - frame
        ).ravel()

    return least_squares(misfit, [frame.max(), x.flat[frame.argmax()], y.flat[frame.argmax()], 20, 20, 0]).x


peak, centre_x, centre_y, width_x, width_y, _ = np.array([spot(frame) for frame in gel.u.values]).T

# %% [markdown]
# If the equation holds, the total is flat and the other curves are straight. The slopes come from the frames
# that we allow ourselves to fit, less the first four, in which much of the spot is out of view.

# %%
total, used = 2 * np.pi * peak * width_x * width_y, slice(4, fitted_frames)
velocity, D_x, D_y = (
    np.polyfit(gel.t[used], c[used], 1)[0] for c in (centre_x, width_x**2 / 2, width_y**2 / 2)
)
by_hand = rp.Equation.parse(f"u_t = {-velocity}*u_x + {D_x}*u_xx + {D_y}*u_yy")
total_range = np.ptp(total[4:]) / total[4:].mean()
print(f"v = {velocity:.2f}, D_x = {D_x:.1f}, D_y = {D_y:.1f}; the total varies by {total_range:.0%}")

# %%
_, plots = plt.subplots(1, 3, figsize=(9.5, 2.8))
plots[0].plot(gel.t, total / total[4:].mean(), "o")
plots[0].set(xlabel="frame", ylabel="total, relative to its mean", ylim=(0, 1.2))
for plot, label, curves in [
    (plots[1], "centre (pixels)", (centre_x, centre_y)),
    (plots[2], "variance (pixels²)", (width_x**2, width_y**2)),
]:
    plot.plot(gel.t, curves[0], "o", gel.t, curves[1], "s")
    plot.set(xlabel="frame", ylabel=label)
    plot.legend(["along $x$", "along $y$"])
plt.show()

# %% [markdown]
# All three predictions hold roughly. The total stays within a range of about 6% while the peak halves. The
# centre moves steadily, at about 2.8 pixels a frame. And there is a fourth check that we didn't build in: a
# gel has no preferred direction, and $D_x$ and $D_y$, fitted separately, agree to about 10%. The variances
# do bend, though, so a constant diffusivity is only an approximation.
#
# ### The same question, put to a search
#
# That calculation presumed the equation. A search presumes only the tokens, so it is a second, independent
# route. On the same early frames we run the paper's method (`epde`, lesson 9), the default (the weak form,
# lesson 11), and the default with `factors=1`, which allows only linear terms.

# %%
fitted = gel.isel(t=slice(fitted_frames))
searches = {"epde": rp.discover(fitted, method="epde", seed=seed), "default": rp.discover(fitted, seed=seed)}
searches["linear default"] = rp.discover(fitted, factors=1, seed=seed)
print(f"by hand: {by_hand:.3g}")
for name, found in searches.items():
    print(f"\n{name}: {found.equations['u']:.3g}\n    {found.verdict}")

# %% [markdown]
# Read the results term by term. Every route finds the drift, and they agree on it to 10%. Every route finds
# diffusion across the drift, with $D_y$ of about 8 to 11. Along the drift they part. The paper's method
# finds $u_{xx}$, and so the very equation that physics suggested. The default puts a product of derivatives
# in its place, and when held to linear terms it leaves the term out.
#
# That term is the hard one because the drift makes up most of $u_t$. A small change in the spot's speed or
# shape is as large as all the diffusion along $x$, and one smooth spot lets other terms imitate it (exercise
# 4). Notice that two different equations are both called reliable. The verdict means that an equation
# explains this record, and not that no other does. The default's nonlinear equation fits too, but is flagged
# as **ill-posed**, and the next check shows what that means.
#
# ### Forecast the frames that we held back
#
# The last check is to solve each equation from the last fitted frame, with boundary values from the images.
# For scale we add two rivals: a spot that doesn't change, and one that only drifts. The maps show each
# forecast's error in the last frame. Look for one that is nothing but speckle.

# %%
rest = gel.isel(t=slice(fitted_frames - 1, None))
forecasts = {"persistence": rest.u[0].expand_dims(t=rest.t)}
for name, rival in {"drift alone": f"u_t = {-velocity}*u_x", "by hand": by_hand, **searches}.items():
    try:
        forecasts[name] = rp.solve(rival, rest, rest.t, boundary=rest, tolerance=1e-3).u
    except ValueError as refusal:
        print(f"{name}: {refusal}")

# %%
scores = {name: float(((rest.u - forecast)[1:] ** 2).mean() ** 0.5) for name, forecast in forecasts.items()}
print("RMS errors:", ", ".join(f"{name} {score:.1f}" for name, score in scores.items()))
misses = {name: (forecasts[name] - rest.u)[-1] for name in ("drift alone", "by hand", "epde")}
show.fields(misses, (gel.x.values, gel.y.values), **axes | {"label": "forecast minus last image"})
plt.show()

# %% [markdown]
# None is quite that. Drift alone leaves the spot far too bright. With diffusion the error is under half of
# that, and under a fifth of persistence's. The paper's method and our hand calculation forecast equally
# well, although their diffusivities differ by a third, so this experiment fixes $D$ only to somewhere
# between 6 and 11 square pixels a frame.
#
# The ill-posed equation can't be solved at all. A term $u_x u_{xx}$ is diffusion with the
# coefficient $u_x$, which is negative on one flank of the spot, and diffusion can't run backwards. It fits
# the record well and is still no law, which is why the verdict warned us. On real data the default isn't
# always the best method, and only the forecast could rank the two equations that passed.
#
# ## Recap
#
# - Look at single readings before fitting. A fault that no overview shows can ruin a derivative.
# - Fitting a solution over the whole record is far more accurate than fitting its local derivatives.
# - Check against something that the fit didn't see: a known constant, a second method, held-out data.
# - Report what the routes agree on. Where they differ, their spread is the honest error bar.
#
# ## Limits
#
# The tides are a model's output, and the gel is one experiment with one shape of spot. Without units neither
# gives a wave speed or a diffusivity to compare with a handbook. Intervals and the verdict "reliable" measure
# how well an equation fits this record, and can't see a fault in the file or a variable that it lacks. For
# your own files, start from `discover` or `forecast` in `templates/`, and bring a check of your own.
#
# ## Exercises
#
# **1. Springs and neaps (pencil).** Add two waves with the periods of M2 and S2. How long is it from one
# spring tide to the next? Compare with the first picture and with the slider.

# %% [markdown] tags=["solution"]
# **Solution.** The waves are in step again when the faster has gained one cycle, after $1/(1/12 - 1/12.42)$
# hours. That is 14.8 days, half a month, and it is also the length of record that separates them. Our own
# periods give about 15: a difference of two near numbers magnifies their errors.

# %% tags=["solution"]
springs = 1 / (1 / found_periods[1] - 1 / found_periods[0]) / 24
print(f"from the periods that we found: {springs:.1f} days")

# %% [markdown]
# **2. A tide table (code).** Fit the four astronomical periods to the first 70% of the readings, and predict
# all the rest. Compare the RMS error with that of the mean. Does it grow with the lead?

# %% [markdown] tags=["solution"]
# **Solution.** The error is about half that of the mean, and doesn't grow over these 17 days. What the table
# misses is mostly weather, which is as unknown to it tomorrow as next week. A forecast from recent readings
# does better over the first day: see the [study of real records](studies/real_records.ipynb).

# %% tags=["solution"]
split, F = int(0.7 * len(t)), waves(t, list(astronomy.values()))
table_misses = u[split:] - F[split:] @ np.linalg.lstsq(F[:split], u[:split])[0]
table_errors = [np.sqrt(np.mean(half**2)) for half in np.array_split(table_misses, 2)]
mean_error = np.sqrt(np.mean((u[split:] - u[:split].mean(axis=0)) ** 2))
print(f"first half {table_errors[0]:.2f} m, second half {table_errors[1]:.2f} m; the mean {mean_error:.2f} m")

# %% [markdown]
# **3. The tide as a clock (code).** Were the true readings taken on the hour? Fit M2 separately to the first,
# second and third reading of each run of three, and turn the differences of phase into minutes.

# %% [markdown] tags=["solution"]
# **Solution.** No. Each reading of a run is about 4 minutes later, against its label, than the one before,
# so they are 64 minutes apart. With that step the regression gives 13.2 hours, and the 12.36 of the lesson
# came from two errors that happened to cancel. The long fit is immune, since the labels never drift by more
# than minutes.

# %% tags=["solution"]
fits = [np.linalg.lstsq(waves(hours[k::4], [lunar_period]), heights[k::4])[0] for k in (1, 2, 3)]
phasors = [a - 1j * b for _, a, b in fits]
late = [60 * lunar_period * np.angle(np.vdot(phasors[0], z)) / (2 * np.pi) for z in phasors]
print(f"minutes late, relative to the first: {np.round(late, 1)}")
print(f"the regression's period with the true step: {cleaned_period * (1 + late[1] / 60):.2f} hours")

# %% [markdown]
# **4. Terms that one spot can't separate (pencil).** Show that a Gaussian $u$ of width $s$ obeys
# $u_{xx} = u_x^2/u - u/s^2$. What does that mean for a search on the gel, and what experiment would help?

# %% [markdown] tags=["solution"]
# **Solution.** $\ln u$ is a parabola, so $(\ln u)_{xx} = u_{xx}/u - u_x^2/u^2 = -1/s^2$. While the spot's
# height and width change little, a multiple of $u_x^2$ less a multiple of $u$ imitates $u_{xx}$. The
# imitation needs other coefficients for a spot of another height or width, so a second run with a different
# spot would expose it. `rp.discover` takes a list of runs.

# %% [markdown]
# This is the last lesson. [The tour](00_tour.ipynb) has a map of the course.
