import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.io import savemat

import rbfpde_lib as rp
from rbfpde_lib.data.layout import to_grid, to_readings
from rbfpde_lib.data.write import write_csv, write_netcdf

T = pd.date_range("2024-03-11 18:00", periods=10, freq="6h")
SITES = pd.DataFrame(
    {"station": ["007", "NA", "s2", "s10"], "lon": [-4.5, -4.25, -3.9, -4.0], "lat": [48.4, 48.3, 47.9, 48.0]}
)
U = np.random.default_rng(0).normal(size=(10, 4)).round(3)
U[1, 2] = np.nan
LONG = pd.DataFrame(
    {"time": T.repeat(4), **{name: np.tile(SITES[name], 10) for name in SITES}, "level": U.ravel()}
)
DT = LONG["time"].dt
SERIAL = (LONG["time"] - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)
DAYS_360 = {"units": "days since 2000-02-27", "calendar": "360_day"}
WIDE = pd.DataFrame(U, pd.Index(T, name="time"), SITES["station"].tolist())


def read_text(folder, text, **keywords):
    (folder / "gauges.csv").write_bytes(text.encode())
    return rp.read(folder / "gauges.csv", **keywords)


def assert_clean(data):
    [u] = data.data_vars.values()
    np.testing.assert_allclose(u.transpose("t", "site"), U)
    np.testing.assert_array_equal(data["t"], T)
    np.testing.assert_allclose(np.column_stack([data["lon"], data["lat"]]), SITES[["lon", "lat"]])
    assert data["site"].values.tolist() == SITES["station"].tolist()


def csv(table=LONG, **options):
    return table.to_csv(**{"index": False} | options)


FORMS = {
    "clean": csv(),
    "semicolons": csv(sep=";", decimal=","),
    "tabs": csv(sep="\t"),
    "windows": "\ufeff" + csv(lineterminator="\r\n"),
    "title": 'Tide gauges, "West"\nExported,2024\n\n' + csv(),
    "long preamble": "# A note on the gauges, and their datum\n" * 120 + csv(),
    "padded title": "Tide gauges;;;;\n;;;;\n" + csv(sep=";", decimal=","),
    "empty rows": csv().replace("\n", "\n\n,,,,\n", 5),
    "index": csv(index=True),
    "upper case": csv(LONG.rename(columns=str.upper)),
    "day first": csv(date_format="%d/%m/%Y %H:%M"),
    "month first": csv(date_format="%m/%d/%Y %I:%M %p"),
    "time zone": csv(LONG.assign(time=LONG["time"].dt.tz_localize("UTC").dt.tz_convert("Asia/Kolkata"))),
    "date and time": csv(LONG.assign(date=LONG["time"].dt.date, time=LONG["time"].dt.time)),
    "shuffled": csv(LONG.sample(frac=1, random_state=0)),
    "repeated": csv(pd.concat([LONG, LONG[:7]])),
    "absent row": csv(LONG.dropna()),
    "spelt gap": csv(na_rep="n/a"),
    "units row": csv().replace("\n", "\nUTC,,degrees_east,degrees_north,m\n", 1),
    "serial dates": csv(LONG.assign(time=SERIAL.round(5)).rename(columns={"time": "Date"})),
    "counted hours": csv(LONG.assign(time=(SERIAL - 45362) * 24)).replace(
        "time", "t (hours since 2024-03-11)"
    ),
    "date and hour": csv(LONG.assign(date=DT.date, hour=DT.hour).drop(columns="time")),
    "calendar": csv(LONG.assign(Year=DT.year, Month=DT.month, Day=DT.day, Hour=DT.hour).drop(columns="time")),
    "digits": csv(date_format="%Y%m%d%H"),
    "quoted decimal commas": csv(decimal=","),
    "a station in capitals once": csv().replace("s10", "S10 ", 1),
    "index of joined files": csv(LONG.set_axis(np.arange(40) % 20), index=True),
    "a temperature called T": csv(LONG.rename(columns={"level": "T (K)"})),
    "spreadsheet error": csv(na_rep="#DIV/0!"),
    "notes and heights": csv(LONG.assign(note="fine", height=np.tile([3, 4, 5, 6], 10))),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_long_table_reads_alike(tmp_path, form):
    assert_clean(read_text(tmp_path, FORMS[form]))


def test_wide_tables_and_excel(tmp_path):
    SITES[::-1].to_csv(tmp_path / "sites.csv", index=False)
    sites = tmp_path / "sites.csv"
    assert_clean(read_text(tmp_path, WIDE.to_csv(), sites=sites))
    assert_clean(read_text(tmp_path, WIDE.rename_axis(None).to_csv(sep=";", decimal=","), sites=sites))
    assert_clean(read_text(tmp_path, WIDE.reset_index().to_csv(), sites=SITES))
    assert_clean(read_text(tmp_path, csv(LONG.drop(columns=["lon", "lat"])), sites=sites))
    LONG.to_excel(tmp_path / "long.xlsx", startrow=2, startcol=1)
    WIDE.to_excel(tmp_path / "wide.xlsx")
    assert_clean(rp.read(tmp_path / "long.xlsx"))
    assert_clean(rp.read(tmp_path / "wide.xlsx", sites=sites))


def test_a_wide_table_with_units_other_spellings_and_counted_times(tmp_path):
    table = WIDE.set_axis(["007 (m)", "na (m)", "S2 (m)", "s10 (m)"], axis=1)
    data = read_text(tmp_path, table.reset_index(drop=True).to_csv(), sites=SITES)
    assert data["t"].values.tolist() == list(range(10)) and data["u"].attrs == {"units": "m"}
    assert_clean(data.assign_coords(t=T))
    with pytest.raises(ValueError, match="no time.*time="):
        read_text(tmp_path, csv(WIDE), sites=SITES)


def test_a_sheet_with_errors_and_numbers_typed_as_text(tmp_path):
    table = LONG.astype({"level": object}).fillna("#DIV/0!")
    table.loc[::3, "level"] = [str(u).replace(".", ",") for u in table["level"][::3]]
    table.to_excel(tmp_path / "a.xlsx", index=False)
    assert_clean(rp.read(tmp_path / "a.xlsx"))


@pytest.mark.parametrize(
    ("rows", "keywords"),
    [
        ('t,x,u\n0,0,998.5\n1,0,"1,023"', {}),
        ("t;x;u\n0;0;998,5\n1;0;1.023", {}),
        ("t;x;u\n0;0;998,5\n1;0;1\xa0023,0", {}),
        ('t,x,u\n0,0,998.500\n1,0,"1,023"', {"decimal": "."}),
    ],
)
def test_thousands_marks_are_read_where_the_decimal_mark_is_known(tmp_path, rows, keywords):
    assert read_text(tmp_path, rows, **keywords)["u"].values.ravel().tolist() == [998.5, 1023]


def test_time_units_settle_what_numbers_count(tmp_path):
    text = csv(LONG.assign(time=SERIAL))
    assert_clean(read_text(tmp_path, text, time_units="days since 1899-12-30"))
    assert read_text(tmp_path, text, time_units="s")["t"][0] == 45362.75
    with pytest.raises(ValueError, match="no dates in 'days since then'"):
        read_text(tmp_path, text, time_units="days since then")


def test_unusual_names_and_units(tmp_path):
    table = LONG.set_axis(["when", "who", "E", "N", "T (K)"], axis=1)
    data = read_text(tmp_path, csv(table), time="when", site="who", coords="E,N")
    assert data["T"].attrs == {"units": "K"}
    np.testing.assert_array_equal(data["y"], SITES["lat"])


def test_a_missing_code_is_a_gap(tmp_path):
    with pytest.warns(UserWarning, match="-9999"):
        assert_clean(read_text(tmp_path, csv(na_rep="-9999")))
    assert_clean(read_text(tmp_path, csv(na_rep="77"), missing=77))


def test_dates_that_fit_either_order_are_not_guessed(tmp_path):
    text = "date,x,u\n01/02/2024,0,1\n02/02/2024,0,2\n03/02/2024,0,3\n"
    with pytest.raises(ValueError, match="row 2.*dayfirst"):
        read_text(tmp_path, text)
    assert str(read_text(tmp_path, text, dayfirst=True)["t"].values[2])[:10] == "2024-02-03"
    assert str(read_text(tmp_path, text, dayfirst=False)["t"].values[2])[:10] == "2024-03-02"
    compact = read_text(tmp_path, "date,x,u\n20240131,0,1\n20240201,0,2\n")
    assert compact["t"].diff("t").values[0] == np.timedelta64(1, "D")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t,x,u\n0,0,1\n\n1,0,oops\n", "column 'u', row 4: 'oops' is not a number"),
        ("t,x,u\n0,0,1\n0,0,2\n", "row 3.*differs from the reading in row 2"),
        ("t,site,x,u\n0,a,0,1\n1,a,5,2\n", "row 3.*has other 'x'"),
        ("t,a,b\n0,1,2\n", "no positions.*sites="),
        ("x,y,u\n0,1,2\n", "no time.*time="),
        ("t,x,u,u\n0,1,2,3\n", "'u' twice"),
        ("t,x,u\n2024-01-01,0,1\nsoon,0,1\n", "row 3: 'soon' is not a date"),
        ("t,x,u\n0,0,1\n1,0,2\nTotal,0,3\n", "row 4: 'Total' is not a number"),
        ("t,x,u\n0,0,1,5\n1,0,2,5\n", "row 2: '5' has no heading"),
        ("t;x;u\n0;0;812\n1;0;1.550\n", "'1.550' may have a thousands mark.*decimal="),
        ("time,x,u\n45362.75,0,1\n45363,0,2\n", "spreadsheet's date.*time_units="),
        ("t,x,u\n", "no rows"),
        ("", "empty"),
    ],
)
def test_errors_name_the_file_and_the_cause(tmp_path, text, message):
    with pytest.raises(ValueError, match=f"gauges.csv: .*{message}"):
        read_text(tmp_path, text)


def field(t, x, y):
    return t + 10 * x + 100 * y


GRID = xr.Dataset(coords={"t": np.arange(5.0), "x": np.linspace(0, 1, 16), "y": np.linspace(0, 2, 17)})
GRID["u"] = field(GRID["t"], GRID["x"], GRID["y"])


def test_grids_from_every_format(tmp_path):
    t, x, y, u = (GRID[name].values for name in "txyu")
    GRID.to_dataframe().sample(frac=1, random_state=0).to_csv(tmp_path / "a.csv")
    GRID.rename(t="Time", x="X").isel(y=slice(None, None, -1)).transpose().expand_dims(z=[0]).to_netcdf(
        tmp_path / "b.nc"
    )
    savemat(tmp_path / "c.mat", {"tt": t, "x": x, "y": y, "usol": u.T + 1e-14j, "nu": 0.1})
    np.savez(tmp_path / "d.npz", t=t, x=x, y=y, u=u)
    for name in ("a.csv", "b.nc", "c.mat", "d.npz"):
        xr.testing.assert_allclose(rp.read(tmp_path / name), GRID)
    np.save(tmp_path / "e.npy", u.T)
    np.testing.assert_array_equal(rp.read(tmp_path / "e.npy", axes="y,x,t")["u"], u)
    with pytest.raises(ValueError, match="axes="):
        rp.read(tmp_path / "e.npy")


def test_chunks_leave_the_readings_on_disk(tmp_path):
    GRID.isel(y=slice(None, None, -1)).to_netcdf(tmp_path / "a.nc")
    data = rp.read(tmp_path / "a.nc", chunks={"t": 2}, missing=4)
    assert data["u"].chunks[0] == (2, 2, 1)
    xr.testing.assert_equal(data.compute(), GRID.where(GRID["u"] != 4))


def test_a_square_meshgrid_is_not_transposed_and_time_is_never_guessed(tmp_path):
    x, y = np.meshgrid(np.arange(4.0), np.arange(4.0))
    np.savez(tmp_path / "a.npz", X=x, Y=y, t=np.arange(3), u=field(np.arange(3), x[..., None], y[..., None]))
    assert rp.read(tmp_path / "a.npz")["u"].sel(t=1, x=2, y=3) == field(1, 2, 3)
    np.savez(tmp_path / "b.npz", x=np.arange(4), t=np.arange(4), u=x)
    with pytest.raises(ValueError, match="axes="):
        rp.read(tmp_path / "b.npz")


def test_sensors_from_arrays_and_netcdf(tmp_path):
    np.savez(tmp_path / "a.npz", t=T.values, lon=SITES["lon"], lat=SITES["lat"], u=U.T)
    assert_clean(rp.read(tmp_path / "a.npz").assign_coords(site=SITES["station"].tolist()))
    np.save(tmp_path / "b.npy", U)
    assert_clean(rp.read(tmp_path / "b.npy", sites=SITES).assign_coords(t=T))
    source = xr.Dataset(
        {"level": (("station", "time"), U.T)}, {"time": T, "station": SITES["station"].tolist()}
    )
    source = source.assign(
        longitude=("station", SITES["lon"].values), latitude=("station", SITES["lat"].values)
    )
    source.to_netcdf(tmp_path / "c.nc", encoding={"level": {"_FillValue": -5.0}})
    assert_clean(rp.read(tmp_path / "c.nc"))


def test_netcdf_as_the_cf_conventions_write_it(tmp_path):
    stations = {
        "E": ("n", SITES["lon"].values, {"units": "degrees_east"}),
        "N": ("n", SITES["lat"].values, {"standard_name": "latitude"}),
        "code": ("n", np.array(SITES["station"], "S"), {"cf_role": "timeseries_id"}),
    }
    source = xr.Dataset({"level": (("obs", "n"), U[::-1]), "when": ("obs", T[::-1]), **stations})
    packed = {"level": {"dtype": "int16", "scale_factor": 1e-3, "_FillValue": -32768}}
    source.to_netcdf(tmp_path / "a.nc", format="NETCDF3_CLASSIC", encoding=packed)
    assert_clean(rp.read(tmp_path / "a.nc"))
    LONG.to_xarray().to_netcdf(tmp_path / "points.nc")
    assert_clean(rp.read(tmp_path / "points.nc"))
    source.isel(n=2).to_netcdf(tmp_path / "one.nc")
    np.testing.assert_array_equal(rp.read(tmp_path / "one.nc", coords="E,N")["level"][:, 0], U[:, 2])
    for attrs, step in [({"units": "months since 2000-01-01"}, 1), (DAYS_360, 86400)]:
        source.assign(when=("obs", np.arange(10.0), attrs)).to_netcdf(tmp_path / "b.nc")
        np.testing.assert_array_equal(rp.read(tmp_path / "b.nc")["t"], step * np.arange(10))


def test_a_grid_across_the_date_line_stays_in_one_piece(tmp_path):
    lon = np.array([178.0, 179, -180, -179])
    source = xr.Dataset(
        {"u": (("time", "lat", "lon"), np.tile(np.arange(4.0), (2, 2, 1)))},
        {"time": T[:2], "lat": [1.0, 0], "lon": lon},
    )
    source.to_netcdf(tmp_path / "a.nc")
    grid = to_grid(rp.read(tmp_path / "a.nc"))
    np.testing.assert_allclose(np.diff(grid.axes["x"]), 111_190, rtol=1e-3)
    np.testing.assert_array_equal(grid.fields["u"][0, :, 0], np.arange(4))


@pytest.mark.parametrize("suffix", ["nc", "mat", "npz", "npy", "xlsx", "pdf"])
def test_a_file_of_another_kind_is_refused(tmp_path, suffix):
    (tmp_path / f"a.{suffix}").write_bytes(b"not what its name says")
    with pytest.raises(ValueError, match=f"a.{suffix}: "):
        rp.read(tmp_path / f"a.{suffix}")


def test_pickled_arrays_are_refused(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}, {}]))
    with pytest.raises(ValueError, match="a.npy"):
        rp.read(tmp_path / "a.npy")


def test_written_files_read_back_and_hold_no_formulas(tmp_path):
    data = read_text(tmp_path, csv())
    write_csv(data, tmp_path / "a.csv")
    write_netcdf(data.rename(level="=m/s"), tmp_path / "a.nc")
    assert_clean(rp.read(tmp_path / "a.csv"))
    assert_clean(rp.read(tmp_path / "a.nc"))
    write_csv(data.rename(level="=1+1").assign_coords(site=["@a", "+b", "-c", "d"]), tmp_path / "b.csv")
    table = pd.read_csv(tmp_path / "b.csv")
    assert "'=1+1" in table and table["site"][:4].tolist() == ["'@a", "'+b", "'-c", "d"]


def test_every_public_file_opens(public_data):
    shapes = {
        "multivariate_ssh.csv": (1400, 25, 1),
        "NorthSea_HD_and_windspeed.dfsu": (67, 958, 2),
        "northsea_elements.nc": (67, 958, 2),
        "molene_temperature.nc": (744, 43, 1),
        "ADH_SanDiego.nc": (49, 9140, 1),
        "kdv.mat": (201, 512, 1),
        "AC.mat": (201, 512, 1),
        "burgers.mat": (101, 256, 1),
        "kuramoto_sivishinky.mat": (251, 1024, 1),
    }
    assert rp.read(public_data / "data_paper.npy", axes="x,y,t")["u"].shape == (25, 120, 150)
    for name, shape in shapes.items():
        assert to_readings(rp.read(public_data / name)).values.shape == shape
